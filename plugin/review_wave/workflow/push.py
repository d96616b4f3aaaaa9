"""Which commits a push adds, from what pre-commit tells its pre-push hooks."""

from collections.abc import Mapping
from pathlib import Path

from review_wave.errors import BadInput
from review_wave.git.process import Git
from review_wave.git.target import Target


def pushed(environment: Mapping[str, str]) -> Target:
    before, after = (environment.get(f"PRE_COMMIT_{end}_REF") for end in ("FROM", "TO"))
    if not before or not after:
        raise BadInput(
            "no-push-range",
            "Nothing was reviewed: pre-commit named no commits, as when a push starts a history.",
            "To push without a review: `SKIP=review-wave git push`.",
        )
    # After a rebase, the default branch's new commits are in the push but are not the author's.
    git, remote = Git(Path.cwd()), environment.get("PRE_COMMIT_REMOTE_NAME", "origin")
    usual = [f"refs/remotes/{remote}/{name}" for name in ("HEAD", "main", "master")]
    default = git.run("for-each-ref", "--count=1", "--format=%(objectname)", *usual).decode()
    return Target("range", git.merge_base(after, before, *default.split()) or before, after)
