"""Sets up the private environment with the standard library alone: `bootstrap.py HOME`.

HOME/packages-KEY   the pinned dependencies, shared by every copy of review-wave with those pins
HOME/env-KEY        a bare virtual environment for one copy, with its native module
HOME/last           the Python of the environment that was used last, for the launchers to try

Each is made in a scratch folder while HOME/lock is held, then renamed: what exists is complete.
"""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

if __name__ == "__main__":  # isolated mode leaves a script's folder off the path
    sys.path.insert(0, os.path.dirname(os.path.realpath(__file__)))

from launch import PLUGIN, REQUIREMENTS, ROOT, recipe


class SetUpFailed(Exception):
    """The cause, and what to do about it."""


class Workshop(NamedTuple):
    """An empty folder, and the lock that makes it ours."""

    folder: Path
    lock: int

    def run(self, *command: str | Path) -> str | None:
        """Returns the command's output if it fails."""
        done = subprocess.run(
            command,
            cwd=self.folder,
            env={k: v for k, v in os.environ.items() if not k.startswith("PYTHON")}
            | {"TMPDIR": str(self.folder), "PIP_REQUIRE_VIRTUALENV": "0"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            pass_fds=[self.lock],  # if we are killed, the next set-up waits for this child
        )
        if done.returncode == 0:
            return None
        return done.stdout.strip() or f"{command[0]} ended with status {done.returncode}"


def set_up(home: str) -> str:
    """The Python of an up-to-date environment for the launchers. Exits if there can be none."""
    with failures_reported():
        python = environment(Path(home), REQUIREMENTS)
        with workshop(Path(home)) as shop:
            (shop.folder / "last").write_bytes(bytes(python) + b"\n")
            (shop.folder / "last").replace(Path(home, "last"))
        return str(python)


@contextmanager
def failures_reported() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        step = "Run it outside any sandbox, or set REVIEW_WAVE_HOME to a writable folder."
        _say(f"set-up failed: {error}. {step}")
        sys.exit(3)
    except Exception as error:
        _say(f"set-up failed: {error}")
        sys.exit(3)


def environment(home: Path, *requirements: str) -> Path:
    """The Python of an environment with this copy of review-wave and the given pins."""
    made_from = recipe(*requirements)
    pins = b"\n".join(Path(ROOT, name).read_bytes() for name in requirements)
    abi = sysconfig.get_config_var("EXT_SUFFIX").encode()
    packages = home / f"packages-{_key(pins, abi)}"
    env = home / f"env-{_key(made_from, bytes(packages), os.fsencode(sys.base_prefix))}"
    with workshop(home) as shop:
        if not packages.is_dir():
            _say(f"installing dependencies in {home} (needed once)")
            _install(shop, pins).rename(packages)
        if not ((env / "bin/python").exists() and (env / "recipe").exists()):
            shutil.rmtree(env, ignore_errors=True)
            _assemble(shop, packages, made_from).rename(env)
    return env / "bin/python"


@contextmanager
def workshop(home: Path) -> Iterator[Workshop]:
    home.mkdir(parents=True, exist_ok=True)
    with open(home / "lock", "w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            _say("waiting for another set-up to finish")
            fcntl.flock(lock, fcntl.LOCK_EX)
        folder = home / "review-wave.partial"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        try:
            yield Workshop(folder, lock.fileno())
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _install(shop: Workshop, pins: bytes) -> Path:
    target = shop.folder / "packages"
    (shop.folder / "pins.txt").write_bytes(pins)
    options = ("--quiet", "--no-deps", "--no-user", "--no-input", "--disable-pip-version-check")
    pip = (_python_with_pip(shop), "-I", "-m", "pip")
    if output := shop.run(*pip, "install", *options, "--target", target, "-r", "pins.txt"):
        raise SetUpFailed(
            "pip could not install the dependencies. Check the network and pip's index settings,"
            " then try again. It said:\n" + "\n".join(output.splitlines()[-12:])
        )
    return target


def _python_with_pip(shop: Workshop) -> Path:
    base = Path(sys._base_executable)  # type: ignore[attr-defined]
    if shop.run(base, "-I", "-c", "import pip") is None:
        return base
    if shop.run(base, "-I", "-m", "venv", "pip") is None:
        return shop.folder / "pip/bin/python"
    raise SetUpFailed(
        f"{base} has neither pip nor ensurepip. Install one of them, then try again"
        " (Debian and Ubuntu: sudo apt install python3-venv)."
    )


def _assemble(shop: Workshop, packages: Path, made_from: bytes) -> Path:
    env = shop.folder / "env"
    venv.create(env, symlinks=True)
    site = Path(sysconfig.get_path("platlib", "venv", {"platbase": str(env)}))
    # As code, a path may hold any character; as a plain line it would be read in the locale.
    paths = ascii([PLUGIN, str(packages)])
    (site / "review-wave.pth").write_text(f"import sys; sys.path += {paths}\n", "ascii")
    (env / "packages").symlink_to(packages)
    (env / "recipe").write_bytes(made_from)
    if output := shop.run(env / "bin/python", "-I", f"{ROOT}/native/build.py", site):
        lines = output.splitlines()
        reason = next((line for line in lines if "error" in line), lines[-1])
        _say(f"going on without the native module, with the same results ({reason})")
    return env


def _key(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


def _say(message: str) -> None:
    print(f"review-wave: {message}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    set_up(sys.argv[1])
