import json
import os
import shutil
import sys
from pathlib import Path

import pytest

pytestmark = [pytest.mark.system, pytest.mark.xdist_group("launchers")]
SCRIPTS = ("local_reviewer_wave.py", "collect_diff.py", "find-review-report.py")


def test_first_use_sets_up_and_says_so_on_stderr_only(installed, first_use):
    assert "installing dependencies" in first_use["stderr"]
    assert first_use["backend"].startswith("native")
    assert Path(first_use["prefix"]).parent == installed.home
    assert not list(installed.root.rglob("*.so"))


def test_command_works(installed):
    installed.check_command(installed.root / "bin/review-wave", "native")


def test_later_use_is_silent_and_needs_no_other_program(installed):
    installed.probe()
    assert installed.probe(PATH="/nowhere")["stderr"] == ""


def test_arguments_and_folder_are_passed_on(installed, tmp_path):
    arguments = ["", "two words", "*", "$HOME", "-c", "line\nbreak"]
    seen = installed.probe(*arguments, cwd=tmp_path)
    assert (seen["argv"], seen["cwd"]) == (arguments, str(tmp_path))


def test_relative_paths_and_links(installed, tmp_path):
    for name in ("bin/python", "bin/review-wave", "shared/probe.py"):
        (tmp_path / Path(name).name).symlink_to(os.path.relpath(installed.root / name, tmp_path))
    linked = installed.run("./python", "probe.py", cwd=tmp_path)
    relative = installed.run("../bin/python", "probe.py", cwd=installed.root / "shared")
    for done in (linked, relative):
        command = json.loads(done.stdout)["environ"]["REVIEW_WAVE_COMMAND"]
        assert command == str(installed.root / "bin/review-wave")
    assert "Usage: review-wave" in installed.run(tmp_path / "review-wave", "--help").stdout


@pytest.mark.parametrize("script", SCRIPTS)
def test_scripts_run_however_they_are_started(installed, script):
    for start in ([], [installed.root / "bin/python"], [sys._base_executable]):
        done = installed.run(*start, f"./shared/{script}", "--help", cwd=installed.root)
        assert done.returncode == 0, done.stderr
        assert "usage" in done.stdout.lower()


def test_a_repository_cannot_supply_code(second_copy, tmp_path):
    repository = tmp_path / "repository"
    repository.mkdir()
    for name in ("sitecustomize", "click", "json", "hashlib", "pip", "venv", "review_wave", "cffi"):
        (repository / f"{name}.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (repository / ".python-version").write_text("2.7\n")
    hostile = {"cwd": repository, "PYTHONPATH": f".:{repository}", "CC": "false"}

    seen = second_copy.probe(**hostile)
    for command in ("bin/review-wave", "shared/collect_diff.py"):
        assert second_copy.run(second_copy.root / command, "--help", **hostile).returncode == 0

    assert not (tmp_path / "ran").exists()
    assert not {"", ".", str(repository)} & set(seen["path"])


def test_children_get_the_users_environment_even_on_first_use(small_copy):
    mine = {"PYTHONPATH": "src", "VIRTUAL_ENV": "/mine", "home": "x", "LC_ALL": "C"}
    seen = small_copy.probe(**mine)["environ"]
    changed = {name for name, _ in seen.items() ^ (os.environ | mine).items()}
    kept_by_shells = {"PWD", "OLDPWD", "SHLVL", "_"}
    assert changed - kept_by_shells <= {"REVIEW_WAVE_COMMAND", "REVIEW_WAVE_HOME"}


def test_python_is_plain_python3_for_anything_else(small_copy, path_with, tmp_path):
    python = small_copy.root / "bin/python"
    real = path_with(python3=sys._base_executable)
    (tmp_path / "python3").symlink_to(python)
    (tmp_path / "shared").mkdir()
    code = "import sys; print(sys.executable); sys.exit(7)"
    (tmp_path / "shared/collect_diff.py").write_text(code)
    for arguments in (["-c", code], ["shared/collect_diff.py"]):
        done = small_copy.run(python, *arguments, PATH=f"{tmp_path}:{python.parent}:{real}")
        assert (done.returncode, done.stdout, done.stderr) == (7, f"{real}/python3\n", "")
    missing = small_copy.run(python, "-V", PATH=f"{tmp_path}:{python.parent}")
    assert (missing.returncode, missing.stderr) == (127, "python: there is no python3 on PATH\n")
    assert not small_copy.home.exists()


def test_read_only_folder_stays_untouched_and_bytecode_is_still_kept(second_copy):
    files = {second_copy.root, *second_copy.root.rglob("*")}
    for file in files:
        file.chmod(file.stat().st_mode & ~0o222)
    try:
        second_copy.check_command(second_copy.root / "bin/review-wave", "native")
        cached = Path(second_copy.probe()["cached"])
        assert cached.is_file() and cached.is_relative_to(second_copy.home)
        assert {second_copy.root, *second_copy.root.rglob("*")} == files
    finally:
        for file in files:
            file.chmod(file.stat().st_mode | 0o200)


def test_two_copies_share_dependencies_but_run_their_own_code(installed, second_copy):
    for copy in (second_copy, installed, second_copy):
        seen = copy.probe(CC="false")
        assert "installing" not in seen["stderr"]
        assert Path(seen["package"]).is_relative_to(copy.root)
    assert seen["stderr"] == ""


def test_changed_c_source_is_built_again(second_copy):
    assert second_copy.probe()["measure"] == [2, 1]
    source = second_copy.root / "native/measure.c"
    source.write_text(source.read_text().replace("{.size = stream->size", "{.size = 42"))
    assert second_copy.probe()["measure"] == [42, 1]


def test_no_compiler(second_copy, path_with):
    path = path_with(python3=sys._base_executable, git=shutil.which("git"))
    seen = second_copy.probe(PATH=path, CC=None)
    assert "without the native module" in seen["stderr"] and "C compiler" in seen["stderr"]
    assert seen["measure"] == [2, 1]
    second_copy.check_command(second_copy.root / "bin/review-wave", "hashlib", PATH=path)


@pytest.mark.parametrize("version", ["3.11", "3.13"])
def test_supported_pythons(second_copy, first_use, find_python, path_with, tmp_path, version):
    path = f"{path_with(python3=find_python(version))}:{os.environ['PATH']}"
    copy = second_copy
    if version != first_use["version"]:
        copy = copy._replace(home=tmp_path / "home")
    assert copy.probe(PATH=path)["version"] == version
    copy.check_command(copy.root / "bin/review-wave", "native")
