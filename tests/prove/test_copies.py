"""What a script is given: a copy of a frozen tree, and the folders beside it."""

import os
import random
from pathlib import Path

import pytest

from review_wave.errors import BadInput
from review_wave.git.objects import Trees
from review_wave.prove.copies import scratch, write_copy
from review_wave.prove.toolchain import installation, toolchain_for
from review_wave.records.settings import UserConfig
from support.credentials import github_token


def frozen(project, tmp_path):
    """Commit everything, and give that tree as both sides."""
    project.commit()
    tree = project.git("rev-parse", "HEAD^{tree}")
    (objects := tmp_path / "objects").mkdir(exist_ok=True)
    return Trees(project.path / ".git", objects, tree, tree)


def test_a_copy_keeps_bytes_modes_and_links_that_stay_inside(project, tmp_path):
    project.write("données/a b.bin", b"\0\xff\r\n")
    project.write("run.sh", "true\n").chmod(0o755)
    project.write("id_rsa", "private\n")
    for name, target in {"in": "run.sh", "up": "../x", "root": str(tmp_path), "via": "up"}.items():
        (project.path / name).symlink_to(target)
    write_copy(frozen(project, tmp_path), "new", (), copy := tmp_path / "copy")
    assert {"in", "run.sh"} <= (names := set(os.listdir(copy)))
    assert names.isdisjoint({"id_rsa", "up", "root", ".git"}) and not (copy / "via").exists()
    assert (copy / "données/a b.bin").read_bytes() == b"\0\xff\r\n"
    assert os.access(copy / "in", os.X_OK) and not os.access(copy / "app.py", os.X_OK)


def test_a_copy_lacks_utf16_text_that_holds_a_secret(project, tmp_path):
    project.write("login.ps1", github_token().encode("utf-16"))
    project.write("hello.ps1", "echo hello".encode("utf-16"))
    write_copy(frozen(project, tmp_path), "new", (), copy := tmp_path / "copy")
    assert [path.name for path in copy.glob("*.ps1")] == ["hello.ps1"]


def test_no_tangle_of_links_leads_out_of_a_copy(project, tmp_path):
    chance, names = random.Random(1), [f"link{number}" for number in range(150)]
    project.write("sub/file", "")
    for name in names:
        steps = [chance.choice([".", "..", "sub", chance.choice(names)]) for _ in range(3)]
        (project.path / chance.choice(["", "sub"]) / name).symlink_to("/".join(steps))
    write_copy(frozen(project, tmp_path), "new", (), copy := tmp_path / "copy")
    links = [path for path in (*copy.iterdir(), *(copy / "sub").iterdir()) if path.is_symlink()]
    assert 0 < len(links) < len(names)
    assert all(Path(os.path.realpath(link)).is_relative_to(copy) for link in links)


def test_cleaning_up_changes_nothing_that_a_link_leads_to(tmp_path):
    (outside := tmp_path / "file").touch(0o400)
    with scratch() as folder:
        (folder / "locked").mkdir()
        (folder / "locked/link").symlink_to(outside)
        (folder / "locked").chmod(0o500)
    assert not folder.exists() and outside.stat().st_mode & 0o777 == 0o400


@pytest.mark.parametrize("name", ["..", "a/../..", "/opt", "~/.cache", ".", ".git"])
def test_a_project_names_only_folders_inside_it(project, tmp_path, name):
    project.write(".review-wave.toml", f'dependencies = ["{name}"]\n')
    with pytest.raises(BadInput, match="inside the repository"):
        toolchain_for(project.path, frozen(project, tmp_path), UserConfig())


def test_a_repository_that_is_the_home_folder_names_none(project, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(project.path))
    project.write(".review-wave.toml", 'dependencies = ["Documents"]\n')
    with pytest.raises(BadInput, match="Documents"):
        toolchain_for(project.path, frozen(project, tmp_path), UserConfig())


def test_a_link_or_a_reviewed_folder_is_no_dependency(project, tmp_path):
    project.write(".review-wave.toml", 'dependencies = ["web", "linked", "absent"]\n')
    project.write("web/package.json", "{}")
    trees = frozen(project, tmp_path)
    project.write("web/node_modules/one.js", "")
    for name in ("linked", ".venv"):
        (project.path / name).symlink_to(tmp_path)
    assert toolchain_for(project.path, trees, UserConfig()).dependencies == ("web/node_modules",)


@pytest.mark.parametrize("name", ["~", "~/..", "relative", "~/absent"])
def test_a_user_names_real_folders_short_of_the_home(project, tmp_path, monkeypatch, name):
    monkeypatch.setenv("HOME", str(tmp_path))
    with pytest.raises(BadInput, match="your configuration"):
        toolchain_for(project.path, frozen(project, tmp_path), UserConfig(dependencies=(name,)))


def test_an_interpreter_in_the_home_folder_opens_no_neighbour(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for folder in (".local/bin", ".local/lib", "node/bin", "node/lib", "node/etc"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "node/bin/node").touch()
    (link := tmp_path / ".local/bin/node").symlink_to("../../node/bin/node")
    assert set(installation(link)) == {link, tmp_path / "node/bin", tmp_path / "node/lib"}
