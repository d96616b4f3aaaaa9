import subprocess
import sys
import tomllib
import venv
import zipfile
from importlib.metadata import requires

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

pytestmark = [pytest.mark.system, pytest.mark.xdist_group("pip")]


@pytest.fixture(scope="module")
def built(unused, tmp_path_factory):
    """The sdist, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    done = unused.run(sys.executable, "-m", "build", "--outdir", folder, unused.root)
    assert done.returncode == 0, done.stdout + done.stderr
    return {"wheel": next(folder.glob("*.whl")), "sdist": next(folder.glob("*.tar.gz"))}


@pytest.fixture
def pip_install(unused, tmp_path):
    """Installs into a new virtual environment, and returns its review-wave command."""

    def install(source, **env):
        venv.create(tmp_path / "venv", symlinks=True)
        pip = (sys.executable, "-m", "pip", "--python", tmp_path / "venv/bin/python")
        done = unused.run(*pip, "install", "--no-compile", source, **env)
        assert done.returncode == 0, done.stdout + done.stderr
        return tmp_path / "venv/bin/review-wave"

    return install


def test_the_wheel_holds_every_file_of_the_package(unused, built):
    with zipfile.ZipFile(built["wheel"]) as wheel:
        names = set(wheel.namelist())
    plugin = unused.root / "plugin"
    files = [f for f in plugin.glob("review_wave/**/*") if f.is_file() and f.suffix != ".pyc"]
    assert {str(file.relative_to(plugin)) for file in files} <= names
    assert not [name for name in names if name.endswith(".pyc") or name == "bootstrap.py"]


def test_wheel(unused, built, pip_install):
    unused.check_command(pip_install(built["wheel"]), "native")


def test_sdist_without_a_compiler(unused, built, pip_install):
    command = pip_install(built["sdist"], CC="/no/compiler", PIP_NO_CACHE_DIR="1")
    unused.check_command(command, "hashlib")


def test_git_url(unused, pip_install, tmp_path):
    bare = tmp_path / "review-wave.git"
    git = ["git", f"--git-dir={bare}", f"--work-tree={unused.root}"]
    git += ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=0"]
    subprocess.run(["git", "init", "--quiet", "--bare", bare], check=True)
    subprocess.run([*git, "add", ".", ":!*.egg-info/*", ":!*.pyc"], cwd=unused.root, check=True)
    subprocess.run([*git, "commit", "--quiet", "--message", "Copy"], check=True)
    unused.check_command(pip_install(f"git+{bare.as_uri()}"), "native")


@pytest.mark.parametrize("files", ["run.txt", "*.txt"])
def test_the_pins_satisfy_every_direct_and_indirect_dependency(unused, files):
    text = "\n".join(file.read_text() for file in (unused.root / "requirements").glob(files))
    lines = [line.partition("#")[0].strip() for line in text.splitlines()]
    pairs = (line.split("==") for line in lines if line)
    pins = {canonicalize_name(name): version for name, version in pairs}
    project = tomllib.loads((unused.root / "pyproject.toml").read_text())["project"]
    indirect = [line for name in pins for line in requires(name) or []]
    for needed in map(Requirement, [*project["dependencies"], *indirect]):
        if not needed.marker or needed.marker.evaluate({"extra": ""}):
            assert pins[canonicalize_name(needed.name)] in needed.specifier
