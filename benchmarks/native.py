"""Times the native module and the launcher beside their baselines.

bin/python benchmarks/native.py [--large-file]
"""

import hashlib
import os
import random
import resource
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from review_wave import digest

SIZE = 2 << 20
LAUNCHER = Path(__file__).resolve().parents[1] / "bin/review-wave"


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


def fastest(*rivals: Callable[[], object], rounds: int = 200) -> list[float]:
    """Milliseconds for each, taking turns so that a busy machine treats them alike."""
    best = [float("inf")] * len(rivals)
    for _ in range(rounds):
        for index, rival in enumerate(rivals):
            start = time.perf_counter()
            rival()
            best[index] = min(best[index], (time.perf_counter() - start) * 1e3)
    return best


def row(work: str, baseline: str, ours: float, theirs: float, limit: float | None) -> str:
    """`limit` is the largest share of the baseline's time that meets the target."""
    ratio = ours / theirs
    target = f"{limit:.2f}x, {'met' if ratio <= limit else 'MISSED'}" if limit else "none"
    return f"| {work} | {ours:.2f} ms | {baseline} | {theirs:.2f} ms | {ratio:.2f}x | {target} |"


def native_rows() -> Iterator[str]:
    inputs = texts()
    for name, data in inputs.items():
        rivals = (digest.measure, hashlib.sha256, hash_and_decode)
        ours, bare, both = fastest(*(partial(rival, data) for rival in rivals))
        yield row(f"2 MiB {name}", "sha256", ours, bare, 1.15)
        yield row(f"2 MiB {name}", "sha256, decode", ours, both, 1 / 1.8 if name == "CJK" else None)
    four = [inputs["mixed"] + bytes([number]) for number in range(4)]
    with ThreadPoolExecutor(4) as pool:
        ours, both = fastest(
            lambda: list(pool.map(digest.measure, four)), lambda: hash_and_decode(*four)
        )
    yield row("4 x 2 MiB mixed, threads", "sha256, decode", ours, both, 1 / 2)
    lines = inputs["mixed"].splitlines()[:10_000]
    ours, both = fastest(
        lambda: list(map(digest.measure, lines)), lambda: hash_and_decode(*lines), rounds=20
    )
    yield row("10,000 lines, one by one", "sha256, decode", ours, both, None)


def launcher_rows() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        run = partial(subprocess.run, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        run(["git", "init", "--quiet"])
        baseline = partial(run, [sys.executable, "-c", "import click"])
        for argument in ("--help", "list"):
            ours, bare = fastest(partial(run, [LAUNCHER, argument]), baseline, rounds=40)
            yield row(f"`review-wave {argument}`", "import click", ours, bare, 1.5)


def large_file() -> str:
    def peak_mib() -> float:
        unit = 1 if sys.platform == "darwin" else 1024
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 2**20

    with tempfile.NamedTemporaryFile() as file:
        block = "größer 検証 plain.\n".encode() * 4096
        while file.tell() < 1 << 30:
            file.write(block)
        file.flush()
        before = peak_mib()
        (took,) = fastest(partial(digest.measure_file, Path(file.name)), rounds=2)
        return f"1 GiB file: {took:.0f} ms; peak memory grew by {peak_mib() - before:.1f} MiB"


def main() -> None:
    print(f"{digest.backend()}, Python {sys.version.split()[0]}, {os.cpu_count()} cores")
    if "--large-file" in sys.argv:  # first, before anything else has raised the peak
        print(large_file())
    print("\n| Work | Time | Baseline | Its time | Ratio | Target |\n|---|---|---|---|---|---|")
    for rows in (native_rows, launcher_rows):
        for line in rows():
            print(line, flush=True)


if __name__ == "__main__":
    main()
