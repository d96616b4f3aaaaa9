"""The commits to review, and copies of their repositories that hold nothing later."""

import os
import re
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path

from click import ClickException

CASES = Path(__file__).with_name("cases.toml")
GITHUB = "https://github.com/{owner}/{name}"
HISTORY = 20  # How many commits a copy has, for a reviewer who reads the log.


@dataclass(frozen=True, kw_only=True)
class Place:
    path: str
    first: int
    last: int


@dataclass(frozen=True, kw_only=True)
class Case:
    repo: str
    commit: str
    language: str
    short: bool
    bug: Place | None

    @property
    def name(self) -> str:
        return f"{self.repo.partition('/')[2]}-{self.commit[:7]}"


def load(path: Path) -> list[Case]:
    """The cases in the order of their commit ids, which says nothing about their kind."""
    try:
        cases = [
            Case(
                repo=entry["repo"],
                commit=entry["commit"],
                language=entry["language"],
                short=entry.get("short", False),
                bug=Place(**entry["bug"]) if "fix" in entry else None,
            )
            for entry in tomllib.loads(path.read_text("utf-8-sig"))["case"]
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise ClickException(f"{path} is not a list of cases: {error!r}") from None
    return sorted(cases, key=lambda case: case.commit)


def copy(case: Case, mirrors: str, folder: Path) -> Path:
    """Check the commit out in a new repository with no later object and no trace of its source."""
    owner, _, name = case.repo.partition("/")
    source = mirrors.replace("{owner}", owner).replace("{name}", name)
    repo = folder / name
    git(Path.cwd(), "init", "--quiet", "--template=", "--initial-branch=main", str(repo))
    if Path(source).expanduser().exists():
        source = Path(source).expanduser().resolve().as_uri()
    only = ("--no-tags", "--no-write-fetch-head", f"--depth={HISTORY}")
    git(repo, "fetch", "--quiet", *only, "--", source, case.commit)
    git(repo, "reset", "--quiet", "--hard", case.commit)
    return repo


def diff_size(repo: Path) -> int:
    return len(git(repo, "diff", "--no-ext-diff", "--no-color", "HEAD^", "HEAD"))


def new_line(repo: Path, path: str, old_line: int) -> int:
    """Where a line of the parent commit is, or would be, after the commit."""
    patch = git(repo, "diff", "--no-ext-diff", "--no-color", "-U0", "HEAD^", "HEAD", "--", path)
    line = old_line
    for hunk in re.findall(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))?", patch):
        old, removed, new, added = (int(number or 1) for number in hunk)
        if old_line >= old + max(removed, 1):
            line += added - removed
        elif old_line >= old and removed:
            return new + min(old_line - old, max(added - 1, 0))
    return line


def git(folder: Path, *arguments: str) -> bytes:
    env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    done = subprocess.run(["git", *arguments], cwd=folder, env=env, capture_output=True)
    if done.returncode:
        raise ClickException(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace')}")
    return done.stdout
