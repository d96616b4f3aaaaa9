import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

SCRIPTED_UV = """#!/bin/sh
case "$STATE $*" in
    installed*) ;;
    *--no-python-downloads*) exit 2 ;;
    offline*) echo "error: no network" >&2; exit 2 ;;
esac
while [ "$1" != python ]; do shift; done
shift
exec "$UVS_PYTHON" "$@"
"""

pytestmark = pytest.mark.system


def assert_failed(done, *phrases):
    assert (done.returncode, done.stdout) == (3, "")
    assert "Traceback" not in done.stderr
    for phrase in ("set-up failed", *phrases):
        assert phrase in done.stderr


def test_several_first_uses_at_once_install_once(small_copy):
    started = [small_copy.start(*small_copy.probe_command) for _ in range(3)]
    outputs = [process.communicate() for process in started]
    assert [json.loads(out)["measure"] for out, _ in outputs] == [[2, 1]] * 3
    assert sum("installing" in err for _, err in outputs) == 1


def test_a_killed_set_up_is_finished_by_the_next(small_copy):
    bootstrap = small_copy.root / "plugin/bootstrap.py"
    with small_copy.start(sys._base_executable, "-I", bootstrap, small_copy.home) as first:
        while not list(small_copy.home.glob("*.partial/pip-*")):  # pip is at work
            assert first.poll() is None
            time.sleep(0.005)
        first.kill()
    assert "installing" in small_copy.probe()["stderr"]
    assert not list(small_copy.home.glob("*.partial"))


def test_changed_pins_and_deleted_dependencies_are_installed_again(small_copy):
    small_copy.probe()
    (small_copy.root / "requirements/run.txt").write_text("mdurl==0.1.1\n")
    packages = Path(small_copy.probe()["prefix"], "packages").resolve()
    shutil.rmtree(packages)
    small_copy.probe()
    assert (packages / "mdurl-0.1.1.dist-info").is_dir()


def test_a_failed_download_says_why_and_is_tried_again(small_copy):
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": small_copy.root}
    done = small_copy.run(small_copy.root / "bin/review-wave", "--help", **offline)
    assert_failed(done, "pip could not install", "mdurl")
    assert small_copy.probe()["measure"] == [2, 1]


def test_a_missing_dependency_never_exits_like_a_finished_review(small_copy):
    done = small_copy.run(small_copy.root / "bin/review-wave", "--help")
    assert done.returncode == 3
    assert "click" in done.stderr and str(small_copy.home) in done.stderr


def test_a_home_that_cannot_be_made(small_copy):
    small_copy.home.write_text("a file")
    assert_failed(small_copy.run(*small_copy.probe_command), str(small_copy.home))


@pytest.mark.parametrize("home", ["in-the-repository", None])
def test_a_relative_or_unknown_home_is_refused(small_copy, home):
    unset = {"HOME": None, "XDG_CACHE_HOME": "relative"}
    done = small_copy.run(*small_copy.probe_command, REVIEW_WAVE_HOME=home, **unset)
    assert_failed(done, "REVIEW_WAVE_HOME to an absolute path")


@pytest.mark.parametrize(
    ("variable", "cache"), [("XDG_CACHE_HOME", ""), ("HOME", ".cache"), ("HOME", "Library/Caches")]
)
def test_the_default_home_is_in_the_cache_folder(small_copy, path_with, tmp_path, variable, cache):
    (small_copy.root / "requirements/run.txt").write_text("")
    (tmp_path / cache).mkdir(parents=True, exist_ok=True)
    env = {"REVIEW_WAVE_HOME": None, "XDG_CACHE_HOME": None} | {variable: tmp_path}
    seen = small_copy.probe(PATH=path_with(python3=sys._base_executable), **env)
    assert Path(seen["prefix"]).parent == tmp_path / cache / "review-wave"


def test_no_python(small_copy):
    assert_failed(small_copy.run(*small_copy.probe_command, PATH="/nowhere"), "not on PATH")


def test_an_old_python3_is_refused_unless_a_newer_one_is_there(small_copy, find_python, path_with):
    path = path_with(python3=find_python("3.9"))
    refused = small_copy.run(*small_copy.probe_command, PATH=path)
    assert_failed(refused, "3.11 or newer", "3.9", "brew install python", "install uv")
    (path / "python3.11").symlink_to(find_python("3.11"))
    assert small_copy.probe(PATH=f"{path}:{os.defpath}")["version"] == "3.11"


@pytest.mark.parametrize("state", ["installed", "downloadable", "offline"])
def test_uv_supplies_a_python(small_copy, path_with, state):
    uv = path_with() / "uv"
    uv.write_text(SCRIPTED_UV)
    uv.chmod(0o755)
    env = {"PATH": uv.parent, "STATE": state, "UVS_PYTHON": sys._base_executable}
    done = small_copy.run(*small_copy.probe_command, **env)
    assert ("asking uv" in done.stderr) == (state != "installed")
    if state == "offline":
        assert_failed(done, "error: no network", "uv python install")
    else:
        assert json.loads(done.stdout)["measure"] == [2, 1]


def test_the_demo_finds_a_python_and_uses_the_chosen_home(small_copy, find_python, path_with):
    for name in ("examples", "tests/support"):
        shutil.copytree(Path(__file__).parents[2] / name, small_copy.root / name)
    (small_copy.root / "requirements/codex.txt").write_text("")
    story = "import sys; print(sys.prefix); print(sys.argv[1:])"
    (small_copy.root / "examples/planted_bug.py").write_text(story)
    demo, path = small_copy.root / "examples/demo", path_with(python3=find_python("3.9"))
    assert_failed(small_copy.run(demo, PATH=path), "3.9", "brew install python")
    (path / "python3.11").symlink_to(find_python("3.11"))
    assert_failed(small_copy.run(demo, PATH=path, REVIEW_WAVE_HOME="here"), "absolute path")
    _, prefix, arguments = small_copy.run(demo, "two words", PATH=path).stdout.splitlines()
    assert (Path(prefix).parent, arguments) == (small_copy.home, "['two words']")


@pytest.fixture
def python_without(tmp_path):
    """Makes a PATH whose python3 is a real installation with some modules left out."""

    def make(*modules):
        library = Path(os.__file__).parent
        prefix = tmp_path / "python"
        (prefix / "bin").mkdir(parents=True)
        python = shutil.copy(os.path.realpath(sys._base_executable), prefix / "bin/python3")
        kept = prefix / library.relative_to(sys.base_prefix)
        kept.mkdir(parents=True)
        for entry in library.iterdir():
            if entry.name not in ("site-packages", *modules):
                (kept / entry.name).symlink_to(entry)
        if subprocess.run([python, "-c", "import pip"], capture_output=True).returncode != 1:
            pytest.skip("this Python cannot be copied without its pip")
        return f"{prefix / 'bin'}:{os.defpath}"

    return make


def test_a_python_without_pip_uses_ensurepip(small_copy, python_without):
    pytest.importorskip("ensurepip")
    assert small_copy.probe(PATH=python_without())["measure"] == [2, 1]


def test_a_python_without_pip_or_ensurepip_says_what_to_install(small_copy, python_without):
    done = small_copy.run(*small_copy.probe_command, PATH=python_without("ensurepip"))
    assert_failed(done, "apt install python3-venv")
