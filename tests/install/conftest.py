"""Copies of the project outside the checkout. These tests use pip's configured index."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[2]
SHIPPED = ("bin", "native", "plugin", "requirements", "roles", "shared")
BUILD_FILES = ("pyproject.toml", "setup.py", "MANIFEST.in", "LICENSE", "README.md")
PROBE = """
import json, os, sys
from review_wave import digest
print(json.dumps({
    "backend": digest.backend(), "measure": digest.measure("é".encode())[1:], "argv": sys.argv[1:],
    "package": digest.__file__, "cached": digest.__cached__, "path": sys.path, "prefix": sys.prefix,
    "version": "%d.%d" % sys.version_info[:2], "environ": dict(os.environ), "cwd": os.getcwd(),
}))
"""


class Copy(NamedTuple):
    """The project as a user has it, with one more script, which describes its own process."""

    root: Path
    home: Path

    def start(self, *command, cwd=None, **env):
        environ = os.environ | {"REVIEW_WAVE_HOME": self.home} | env
        return subprocess.Popen(
            command,
            cwd=cwd or self.root.parent,
            env={name: str(value) for name, value in environ.items() if value is not None},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *command, **options):
        with self.start(*command, **options) as process:
            output = process.communicate()
        return subprocess.CompletedProcess(command, process.returncode, *output)

    @property
    def probe_command(self):
        return self.root / "bin/python", self.root / "shared/probe.py"

    def probe(self, *arguments, **options):
        done = self.run(*self.probe_command, *arguments, **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout) | {"stderr": done.stderr}

    def check_command(self, command, backend, **options):
        """The command starts, uses `backend`, and finds every role card and schema."""
        usage = self.run(command, "--help", **options)
        assert usage.returncode == 0, usage.stderr
        assert "Usage: review-wave" in usage.stdout
        scratch = {"HOME": self.root.parent, "CODEX_HOME": None}
        doctor = self.run(command, "doctor", "--codex", self.root / "no-codex", **scratch | options)
        assert doctor.returncode == 3, doctor.stderr
        assert backend in doctor.stdout
        assert f"{len(list(self.root.glob('roles/*/ROLE.md')))} role cards" in doctor.stdout
        assert f"{len(list(self.root.glob('shared/schemas/*.json')))} schemas" in doctor.stdout


def copy_project(folder, home):
    root = folder / "review wave é"
    for name in SHIPPED:
        shutil.copytree(ROOT / name, root / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in BUILD_FILES:
        if (ROOT / name).exists():
            shutil.copy(ROOT / name, root)
    (root / "shared/probe.py").write_text(PROBE, "utf-8")
    return Copy(root, home)


@pytest.fixture(scope="session")
def unused(tmp_path_factory):
    """A copy that has not been set up."""
    folder = tmp_path_factory.mktemp("install")
    return copy_project(folder, folder / "private home")


@pytest.fixture(scope="session")
def first_use(unused):
    return unused.probe()


@pytest.fixture(scope="session")
def installed(unused, first_use):
    """A copy that is set up. Tests leave its files alone."""
    return unused


@pytest.fixture
def second_copy(installed, tmp_path):
    """A copy to change, whose dependencies are there already."""
    return copy_project(tmp_path, installed.home)


@pytest.fixture
def small_copy(tmp_path):
    """A copy with an empty home and a single small dependency, so that set-up is quick."""
    copy = copy_project(tmp_path, tmp_path / "home")
    (copy.root / "requirements/run.txt").write_text("mdurl==0.1.2\n")
    return copy


@pytest.fixture
def path_with(tmp_path):
    """Makes a PATH that holds only the given programs."""

    def make(**programs):
        folder = tmp_path / "only"
        folder.mkdir()
        for name, target in programs.items():
            (folder / name).symlink_to(target)
        return folder

    return make


@pytest.fixture(scope="session")
def find_python():
    """Finds a version such as "3.13" on PATH or under pyenv, or skips the test."""

    def find(version):
        pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
        candidates = [*pyenv.glob(f"versions/{version}.*/bin/python3")]
        candidates += [shutil.which(f"python{version}"), sys._base_executable]
        for python in filter(None, candidates):
            done = subprocess.run([python, "-V"], capture_output=True, text=True)
            if done.stdout.startswith(f"Python {version}."):
                return python
        return pytest.skip(f"Python {version} is not installed")

    return find
