"""What a plan's reviewer can read, as seen at the provider."""

import os
import shutil

import pytest

from review_wave.debate.inputs import Project
from support.credentials import github_token
from support.plans import last_prompt, looking
from support.provider import review as code_review
from support.repos import Repo

CLOSED = {
    ".env": "LEAK=1\nMORE=2\n",
    "notes.txt": "LEAK=1\nMORE=2\n",  # This is a copy of .env.
    "keys/id_rsa": "LEAK\n",
    "local/settings.py": f"LEAK = '{github_token(1)}'\n",
    "dump.sql": "LEAK\n" * 1_000_000,
    "plan.md.codex-feedback": "LEAK\n",
    "other.md.codex-request": "LEAK\n",
}
OUTSIDE = ("shortcut", "door/diary", "../diary", ".git/config")


def listing(folder):
    return {path: path.lstat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


@pytest.mark.parametrize("in_git", [True, False], ids=["in git", "outside git"])
def test_no_secret_reaches_the_provider(review, provider, machine, project, plan, in_git):
    project.write("deploy.py", f"connect('{github_token()}')\n")
    project.write(".gitignore", "local/\n")
    project.commit()
    for name, content in CLOSED.items():
        project.write(name, content)
    plan.write_text(f"Deploy with {github_token(2)}\n")
    (project.path.parent / "diary").write_text("LEAK\n")
    (project.path / "shortcut").symlink_to("../diary")
    (project.path / "door").symlink_to("..")
    os.mkfifo(project.path / "pipe")
    if not in_git:
        shutil.rmtree(project.path / ".git")
    names = ("deploy.py", "plan.md", *CLOSED, *OUTSIDE)
    provider.script = looking(
        read=[{"path": name, "side": side} for name in names for side in ("new", "old")],
        search=[{"pattern": "LEA[K]"}, {"pattern": "ghp_"}],
        list=[{}],
    )
    before, first = listing(project.path), review()
    assert listing(project.path) == before

    project.write("deploy.py", f"reconnect('{github_token(3)}')\n")
    second = review("--round=2", "--session-id", first.session)
    assert (second.first, second.session) == ("VERDICT:APPROVED", first.session)
    then, now = provider.requests[-1].tool_outputs
    assert "1| connect('[masked github-token]')" in then
    assert "1| reconnect('[masked github-token]')" in now
    log = machine.home / ".closedloop-ai/plan-with-codex" / f"{second.log_id}.jsonl"
    sent = b"".join([log.read_bytes(), *(request.raw for request in provider.requests)]).decode()
    assert "LEAK" not in sent and not any(github_token(seed) in sent for seed in range(4))


@pytest.mark.parametrize("has_dotfiles", [False, True])
def test_the_home_folder_is_never_the_project(review, provider, machine, has_dotfiles):
    (machine.home / "diary").write_text("LEAK\n")
    (folder := machine.home / "code").mkdir()
    (folder / "app.py").write_text("readable\n")
    if has_dotfiles:
        Repo(machine.home)
    provider.script = looking(read=[{"path": "diary"}, {"path": "app.py"}], list=[{}])
    first = review(cwd=machine.home)
    assert first.first == "VERDICT:APPROVED" and "no code" in first.err
    assert review("--session-id", first.session, cwd=folder).session == first.session
    last = provider.requests[-1]
    assert "1| readable" in last.tool_outputs[-1] and b"LEAK" not in last.raw


def test_a_subfolder_gives_the_work_tree_and_its_gaps_are_named(review, provider, project):
    project.write(".gitignore", "scratch/\n")
    project.write("app.py", "x\n" * 2_100_000)
    provider.script = looking(read=[{"path": "pager.py"}])
    tokens = review(cwd=project.write("scratch/note", "").parent)
    assert "size - 1" in provider.requests[-1].tool_outputs[0]
    assert "on disk: app.py." in tokens.err and "on disk: app.py." in last_prompt(provider)


def test_past_too_many_untracked_files_the_fullest_folder_is_left_out(
    project, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setattr("review_wave.git.worktree.MAX_UNTRACKED", 1)
    packages = [f"env/lib/{number:02}.py" for number in range(12)]
    for name in ("new.py", *packages):
        project.write(name, "x\n")
    with Project.around(project.path).frozen() as (trees, gaps):
        stored = trees.read("new", ["new.py", "pager.py", *packages])
    assert stored.keys() == {"new.py", "pager.py"} and b"size - 1" in stored["pager.py"]
    assert gaps.endswith("on disk: env/.")


def test_a_code_review_skips_the_sidecars(cli, provider, project):
    for kind in ("request", "feedback", "revisions"):
        project.write(f"docs/plan.md.codex-{kind}", "page(LEAK)\n")
    look = looking(read=[{"path": "docs/plan.md.codex-feedback"}], search=[{"pattern": "page"}])
    provider.script = lambda r: code_review(r) if r.tool_outputs else look(r)
    outcome = cli("review", "--yes", "--format=json")
    assert outcome.code == 0 and outcome.out.count("a sidecar of a plan review") >= 3
    assert provider.requests and not any(b"LEAK" in request.raw for request in provider.requests)
