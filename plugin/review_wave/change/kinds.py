"""What a file is for, as far as its path tells."""

import re
from functools import lru_cache
from typing import Literal

Kind = Literal["code", "test", "docs", "changelog", "build", "packaging", "data"]

# The first pattern that matches the path in lower case decides.
_PATTERNS: tuple[tuple[Kind, str], ...] = (
    (
        "test",
        (
            r"(^|/)(\w*[_.])?(tests?|specs?|__tests__|testdata|fixtures|e2e|__snapshots__)/"
            r"|(^|/)(tests?_[^/]*|(conf)?tests?\.\w+)$|[_.](tests?|spec)\.\w+$"
        ),
    ),
    # These are written as prose, but an agent executes them.
    (
        "code",
        r"(^|/)((skill|claude|agents|role|review)\.md$|(prompts?|skills|agents|\.claude|\.codex)/)",
    ),
    (
        "changelog",
        (
            r"(^|/)(change(log|s)|history|news|authors|release.?notes)(\.(md|rst|txt|adoc))?$"
            r"|(^|/)(\.changeset|changelog(\.d)?|newsfragments)/"
        ),
    ),
    ("docs", r"\.(md|mdx|rst|adoc)$|(^|/)docs?/.*\.(txt|html?)$|(^|/)readme(\.txt)?$"),
    (
        "build",
        (
            r"^\.(github/(workflows|actions)|circleci|buildkite|ci)/|\.(mk|bzl|cmake|dockerfile)$|(^|/)"
            r"(dockerfile[^/]*|(docker-)?compose[^/]*\.ya?ml|makefile|jenkinsfile|cmakelists\.txt"
            r"|tox\.ini|\.gitlab-ci\.yml|azure-pipelines\.yml|\.pre-commit-config\.yaml)$"
        ),
    ),
    (
        "packaging",
        (
            r"\.(gemspec|csproj)$|(^|/)(pyproject\.toml|setup\.cfg|requirements[^/]*\.txt|package\.json"
            r"|cargo\.toml|go\.mod|gemfile|pom\.xml|build\.gradle(\.kts)?|licen[cs]e(\.txt|\.md)?)$"
        ),
    ),
    (
        "data",
        (
            r"\.(json|csv|tsv|svg|pot?|snap|lock|sum|map|min\.js)$|[-.]lock\.yaml$"
            r"|(^|/)(locales?|i18n|translations|generated|vendor|node_modules|dist)/"
        ),
    ),
)


@lru_cache(maxsize=65_536)
def kind_of(path: str) -> Kind:
    if re.search(r"[a-z]Tests?\.\w+$", path):
        return "test"
    return next((kind for kind, pattern in _PATTERNS if re.search(pattern, path.lower())), "code")
