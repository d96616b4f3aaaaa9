"""The pinned environments of the tests, the demo and the benchmarks. Standard library only."""

import os
import sys
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036 - whichever python3 is first on PATH runs this
    sys.exit("This needs Python 3.11 or newer as python3.")
ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
HOME = Path(os.environ.get("REVIEW_WAVE_DEV_HOME") or CACHE / "review-wave-dev").resolve()
sys.path.insert(0, str(ROOT / "plugin"))


def python_with(*more):
    """A Python that has review-wave, Codex and the pins in these further files."""
    import bootstrap

    with bootstrap.failures_reported():
        return bootstrap.environment(HOME, "requirements/run.txt", "requirements/codex.txt", *more)


def become(script):
    """Run a script with review-wave, Codex and tests/support at hand, in place of this process."""
    python = python_with()
    env = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    os.execve(python, [python, ROOT / script, *sys.argv[1:]], env)
