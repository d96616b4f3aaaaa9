"""The commits to review, and copies of their repositories that hold nothing later."""

import os
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path

from click import ClickException

CASES = Path(__file__).with_name("cases.toml")
GITHUB = "https://github.com/{owner}/{name}"
HISTORY = 20  # How many commits a copy has, for a reviewer who reads the log.
GROUPS = ("tuned", "held-out", "correct", "easy")


@dataclass(frozen=True, kw_only=True)
class Case:
    repo: str
    commit: str
    language: str
    fixes: tuple[tuple[str, str], ...] = ()  # Each later commit, and what it corrects.
    hard: str | None = None
    held_out: bool = False
    short: bool = False

    @property
    def name(self) -> str:
        return f"{self.repo.partition('/')[2]}-{self.commit[:7]}"

    @property
    def group(self) -> str:
        if self.hard:
            return "held-out" if self.held_out else "tuned"
        return "easy" if self.fixes else "correct"

    def source(self, mirrors: str) -> str:
        """Give the URL or the absolute path of the repository, with its later history."""
        owner, _, name = self.repo.partition("/")
        source = mirrors.replace("{owner}", owner).replace("{name}", name)
        local = Path(source).expanduser()
        return str(local.absolute()) if local.exists() else source


def load(path: Path) -> list[Case]:
    """The cases in the order of their commit ids, which says nothing about their kind."""
    try:
        cases = [
            Case(**entry | {"fixes": tuple(entry.get("fixes", {}).items())})
            for entry in tomllib.loads(path.read_text("utf-8-sig"))["case"]
        ]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ClickException(f"{path} is not a list of cases: {error!r}") from None
    return sorted(cases, key=lambda case: case.commit)


def copy(case: Case, mirrors: str, folder: Path) -> Path:
    """Check the commit out in a new repository with no later object and no trace of its source."""
    source, repo = case.source(mirrors), folder / case.repo.partition("/")[2]
    git(Path.cwd(), "init", "--quiet", "--template=", "--initial-branch=main", str(repo))
    if Path(source).is_absolute():
        source = Path(source).as_uri()
    only = ("--no-tags", "--no-write-fetch-head", f"--depth={HISTORY}")
    git(repo, "fetch", "--quiet", *only, "--", source, case.commit)
    git(repo, "reset", "--quiet", "--hard", case.commit)
    return repo


def diff_size(repo: Path, old: str = "HEAD^") -> int:
    return len(git(repo, "diff", "--no-ext-diff", "--no-color", old, "HEAD"))


def git(folder: Path, *arguments: str) -> bytes:
    env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    done = subprocess.run(["git", *arguments], cwd=folder, env=env, capture_output=True)
    if done.returncode:
        raise ClickException(f"git {arguments[0]} failed: {done.stderr.decode(errors='replace')}")
    return done.stdout
