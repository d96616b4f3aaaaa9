"""How risky a set of changed files is, and which roles it calls for. Pure."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from review_wave import limits
from review_wave.change import ChangedFile
from review_wave.records.fields import Risk
from review_wave.text import count

TRIVIAL_LINES = 4
BROAD_FILES = 8
BROAD_LINES = 400

# Patterns for lower-case paths. A file of none of the first three kinds is source.
_DOCS = r"\.(md|mdx|rst|adoc)$|(^|/)docs?/.*\.txt$|(^|/)(readme|changelog|authors)(\.txt)?$"
_BUILD = (
    r"^\.(github/(workflows|actions)|circleci|buildkite|ci)/|\.(tf|mk|bzl|cmake|dockerfile)$|(^|/)"
    r"(dockerfile[^/]*|(docker-)?compose[^/]*\.ya?ml|makefile|jenkinsfile|cmakelists\.txt|tox\.ini"
    r"|\.gitlab-ci\.yml|azure-pipelines\.yml|\.pre-commit-config\.yaml)$"
)
_PACKAGING = (
    r"\.(gemspec|csproj)$|(^|/)(pyproject\.toml|setup\.cfg|requirements[^/]*\.txt|package\.json"
    r"|cargo\.toml|go\.mod|gemfile|pom\.xml|build\.gradle(\.kts)?|licen[cs]e(\.txt|\.md)?)$"
)
# These are written as prose, but an agent executes them.
_INSTRUCTIONS = (
    r"(^|/)((skill|claude|agents|role|review)\.md$|(prompts?|skills|agents|\.claude|\.codex)/)"
)
_PUBLIC_API = r"\.(pyi|d\.ts|proto|graphql)$|(^|/)(setup\.py$|openapi|include/)"
_DATA_FORMATS = r"\.(sql|prisma|avsc)$"
# Words in a path, however it is cased or punctuated.
_DATA = "migrate migration migrations alembic schema schemas"
_HOT = "perf bench benchmark benchmarks cache caching query queries pool scheduler"
_SENSITIVE = """
    auth authn authz oauth authentication authorization authorisation login password passwords
    crypto security secret secrets permission permissions acl sandbox payment payments billing
    migrate migration migrations
"""
# Words in added or removed lines.
_RISKY_WORDS = (b"drop table", b"drop column", b"shell=true", b"verify=false", b"pickle.load")
_DATA_WORDS = (b"create table", b"alter table", b"drop table", b"create index")
_QUERY_WORDS = (b".execute(", b".query(", b"objects.filter(", b"select * from", b"group by ")


class RoleRequest(NamedTuple):
    """What the user and the project asked for."""

    chosen: tuple[str, ...] = ()  # These replace the routed roles.
    always: tuple[str, ...] = ()
    quick: bool = False


class Routing(NamedTuple):
    risk: Risk
    risk_reason: str
    roles: dict[str, str]  # Each role with its reason.
    left_out: tuple[str, ...]


def route(
    changed: Sequence[ChangedFile], requested: RoleRequest, claims: Mapping[str, frozenset[str]]
) -> Routing:
    """`claims` gives, for each of the project's own roles, the changed paths that are its own."""
    docs = [f for f in _named(changed, _DOCS) if not re.search(_INSTRUCTIONS, f.path.lower())]
    build, packaging = _named(changed, _BUILD), _named(changed, _PACKAGING)
    other = {file.path for file in (*docs, *build, *packaging)}
    source = [file for file in changed if file.path not in other]
    risk, risk_reason = _risk(changed, source, only_docs=len(docs) == len(changed))

    called = dict.fromkeys(requested.always, "always asked for by the project")
    if source:
        called.setdefault("sw-engineer", _because("source", source))
    if risk in ("broad", "high"):
        called.setdefault("qa-specialist", f"{risk} risk")
        called.setdefault("challenger", f"{risk} risk")
    data = _about(source, _DATA) or _named(source, _DATA_FORMATS) or _saying(source, _DATA_WORDS)
    specialities = [
        *(
            (role, "its paths", [f for f in changed if f.path in own])
            for role, own in claims.items()
        ),
        ("data-steward", "stored data", data),
        ("qa-specialist", "behaviour", source),
        ("cicd-steward", "CI or build", build),
        ("oss-shepherd", "packaging or public API", packaging or _named(source, _PUBLIC_API)),
        (
            "performance-engineer",
            "a hot path or query",
            _about(source, _HOT) or _saying(source, _QUERY_WORDS),
        ),
        ("doc-scribe", "documentation", docs),
    ]
    for role, what, matching in specialities:
        if matching:
            called.setdefault(role, _because(what, matching))

    if requested.chosen:
        roles = dict.fromkeys(requested.chosen, "chosen with --role")
    else:
        room = 1 + len(requested.always) if risk == "trivial" else limits.REVIEWERS
        roles = dict(list(called.items())[: 1 if requested.quick else min(room, limits.REVIEWERS)])
    return Routing(risk, risk_reason, roles, tuple(role for role in called if role not in roles))


def _risk(
    changed: Sequence[ChangedFile], source: list[ChangedFile], only_docs: bool
) -> tuple[Risk, str]:
    lines = sum(file.added + file.removed for file in changed)
    extent = f"{count(lines, 'changed line')} in {count(len(changed), 'file')}"
    if sensitive := _about(source, _SENSITIVE):
        return "high", _because("security, money or a migration", sensitive)
    if risky := _saying(source, _RISKY_WORDS):
        return "high", _because("a destructive or unsafe call", risky)
    if only_docs:
        return "trivial", f"only documentation: {extent}"
    if len(changed) >= BROAD_FILES or lines >= BROAD_LINES:
        return "broad", extent
    return "trivial" if lines <= TRIVIAL_LINES and len(changed) == 1 else "local", extent


def _named(changed: Sequence[ChangedFile], pattern: str) -> list[ChangedFile]:
    search = re.compile(pattern).search
    return [file for file in changed if search(file.path.lower())]


def _about(changed: Sequence[ChangedFile], topic: str) -> list[ChangedFile]:
    words, split = set(topic.split()), re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])").findall
    return [file for file in changed if not words.isdisjoint(map(str.lower, split(file.path)))]


def _saying(changed: Sequence[ChangedFile], words: tuple[bytes, ...]) -> list[ChangedFile]:
    def says(patch: bytes) -> bool:
        present = [word for word in words if word in patch]
        lines = (line for line in patch.split(b"\n") if line.startswith((b"+", b"-")))
        return bool(present) and any(word in line for line in lines for word in present)

    return [file for file in changed if says(file.patch.lower())]


def _because(what: str, matching: list[ChangedFile]) -> str:
    more = f" and {len(matching) - 1:,} more" if len(matching) > 1 else ""
    return f"{what} in {matching[0].path}{more}"
