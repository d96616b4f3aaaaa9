"""The native module and the launcher, beside their baselines."""

import hashlib
import random
import sys
import sysconfig
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from review_wave import digest
from timing import race, row
from workbench import LAUNCHER, Workbench

SIZE = 2 << 20


def texts() -> dict[str, bytes]:
    """Real source code; the same with a word in another script on every fourth line; dense CJK."""
    chance = random.Random(0)
    library = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    code = b"".join(path.read_bytes() for path in library).decode("ascii", "ignore")[:SIZE]
    words = ("größer", "проверка", "検証する", "→", "🙂")
    mixed = (
        f"{line}  # {chance.choice(words)}" if chance.random() < 0.25 else line
        for line in code.split("\n")
    )
    han = (
        chr(chance.randrange(0x4E00, 0x9FA0)) if chance.random() < 0.9 else chance.choice(" 1a\n")
        for _ in range(SIZE // 2)
    )
    whole = {"ASCII": code, "mixed": "\n".join(mixed), "CJK": "".join(han)}
    return {
        name: text.encode()[:SIZE].decode(errors="ignore").encode() for name, text in whole.items()
    }


def hash_and_decode(*inputs: bytes) -> None:
    for data in inputs:
        hashlib.sha256(data).hexdigest()
        data.decode()


def digests(bench: Workbench) -> Iterator[str]:
    inputs = texts()
    for name, data in inputs.items():
        rivals = (digest.measure, hashlib.sha256, hash_and_decode)
        ours, bare, both = race(*(partial(rival, data) for rival in rivals), rounds=200)
        yield row(f"Measuring 2 MiB, {name}", ours, "`sha256`", bare, 1.15)
        if name == "CJK":
            yield row(f"Measuring 2 MiB, {name}", ours, "`sha256`, `decode`", both, 1 / 1.8)
    four = [inputs["mixed"] + bytes([number]) for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        ours, both = race(
            lambda: list(pool.map(digest.measure, four)), lambda: hash_and_decode(*four), rounds=200
        )
    yield row("Measuring 4 x 2 MiB, mixed, on threads", ours, "`sha256`, `decode`", both, 1 / 2)

    path, peaks = bench.folder / "large.txt", []
    code = f"from review_wave.digest import measure_file; measure_file({str(path)!r})"
    for copies in (32, 512):
        with path.open("wb") as file:
            file.writelines([inputs["mixed"]] * copies)
        peaks.append(bench.peak_mb(sys.executable, "-c", code, cwd=bench.folder))
    path.unlink()
    yield row("Memory to measure a 1 GiB file", peaks[1], "a 64 MiB file", peaks[0], 1.05, "MB")


def launcher(bench: Workbench) -> Iterator[str]:
    run = partial(bench.run, cwd=bench.repository("listed", 20, 1).path)
    for _ in range(20):
        run(LAUNCHER, "prepare")
    for argument in ("--help", "list"):
        rivals = (
            partial(run, LAUNCHER, argument),
            partial(run, sys.executable, "-c", "import click"),
        )
        ours, bare = race(*rivals, rounds=40)
        yield row(f"`review-wave {argument}`", ours, "`import click`", bare, None)
