"""What the benchmarks run on: real source files, real repositories and the real launcher."""

import os
import random
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import cycle
from pathlib import Path

from support.machine import ROOT, Machine
from support.provider import Provider
from support.repos import Repo

LAUNCHER = ROOT / "bin/review-wave"
FOUR = [f"--role={r}" for r in ("sw-engineer", "qa-specialist", "challenger", "data-steward")]


class Workbench:
    def __init__(self, folder: Path, provider: Provider, source: Path, seed: int) -> None:
        self.folder, self.provider, self.chance = folder, provider, random.Random(seed)
        self.machine = Machine(folder / "machine", provider.url)
        home = {"REVIEW_WAVE_HOME": str(folder / "environment")}
        subprocess.run([LAUNCHER, "--version"], env=os.environ | home, stdout=subprocess.DEVNULL)
        self.machine.env |= home
        suffixes = (".py", ".c", ".h", ".js", ".ts", ".go", ".rs", ".java")
        found = (path for path in sorted(source.rglob("*")) if path.suffix in suffixes)
        self._paths = [
            path for path in found if "site-packages" not in path.relative_to(source).parts
        ]

    def sources(self, smallest: int, largest: int) -> Iterator[tuple[str, str]]:
        """Names and texts of real files within these sizes, in a seeded order, without end."""
        paths = [path for path in self._paths if smallest <= path.stat().st_size <= largest]
        self.chance.shuffle(paths)
        return cycle((path.name, path.read_text(errors="replace")) for path in paths)

    def edited(self, text: str) -> str:
        """Two lines swapped, at three places."""
        lines = text.splitlines(keepends=True)
        for _ in range(3):
            at = self.chance.randrange(max(1, len(lines) - 1))
            lines[at : at + 2] = reversed(lines[at : at + 2])
        return "".join(lines) + "\n"

    def repository(self, name: str, files: int, changed: int, largest: int = 12_000) -> Repo:
        """One commit of distinct files in folders of 50, with uncommitted edits."""
        repo, sources, paths = Repo(self.folder / name), self.sources(1_000, largest), []
        for number in range(files):
            base, text = next(sources)
            path = f"area{number // 2500}/part{number // 50}/n{number}_{base}"
            paths.append(repo.write(path, f"# {number}\n{text}"))
        time.sleep(1.1)  # Or git would distrust every time stamp, and read every file each time.
        repo.git("-c", "gc.auto=0", "add", "--all")
        repo.git("-c", "gc.auto=0", "commit", "--quiet", "--message", "Start")
        repo.git("repack", "-adq", "--window=0")
        for path in self.chance.sample(paths, changed):
            path.write_text(self.edited(path.read_text()))
        return repo

    def run(self, *argv: object, cwd: Path, feed: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        done = subprocess.run(
            list(map(str, argv)), cwd=cwd, env=self.machine.env, input=feed, capture_output=True
        )
        if done.returncode not in ok:
            raise SystemExit(f"{argv} exited {done.returncode}:\n{done.stderr.decode()}")
        return done.stdout

    def peak_mb(self, *argv: object, cwd: Path) -> float:
        """The most memory that the process itself held, without its children. Linux only."""
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(list(map(str, argv)), cwd=cwd, env=self.machine.env, **quiet)
        peak = float("nan")
        while process.poll() is None:
            with suppress(OSError, IndexError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6
            time.sleep(0.001)
        return peak
