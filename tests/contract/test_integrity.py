"""`verify` on a run with a failed attempt, tool calls, a finding, a decision and a gate."""

import json
import shutil
from pathlib import Path

import pytest

from review_wave import store
from review_wave.errors import Stopped
from review_wave.result.integrity import verify
from support.machine import ROOT, Machine
from support.provider import Provider, call, review, say
from support.repos import Repo
from support.stories import OFF_BY_ONE, approving, configure

# A process id, git's own store (which no verdict rests on), and a marker for git.
UNBOUND = ("review-wave.lock", "objects", ".gitignore")


def reads_then_finds(request):
    if request.tool_outputs:
        return review(request, 3, [OFF_BY_ONE])
    return call(request, "look", read=[{"path": "app.py"}])


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The run, moved out of its repository, which is then deleted."""
    folder = tmp_path_factory.mktemp("finished")
    repo = Repo(folder / "project")
    text = "def page(items, number, size):\n    start = number * size\n    return items[start:{}]\n"
    repo.write("pager.py", text.format("start + size"))
    repo.write("app.py", "from pager import page\n")
    repo.commit()
    configure(repo, '[gates]\ntests = "echo 3 passed"\n')
    repo.write("pager.py", text.format("start + size - 1"))
    with Provider(lambda _: say("Not JSON.")) as provider:
        machine = Machine(folder / "machine", provider.url)

        def cli(*args):
            return machine.run(*args, cwd=repo.path)

        failed = cli("review", "--yes", "--role", "sw-engineer", "--format", "json").json
        provider.script = reads_then_finds
        report = cli(*approving(failed), "--gates").json
    run = Path(report["run_dir"])
    decided = cli("resolve", run, report["findings"][0]["id"], "--confirm", "--why", "Seen.")
    assert (failed["status"], report["status"], decided.code) == ("failed", "complete", 0)
    moved = run.rename(folder / "moved é")
    shutil.rmtree(repo.path)
    return moved


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


def bound(run):
    files = (path for path in sorted(run.rglob("*")) if path.is_file())
    return [path for path in files if path.relative_to(run).parts[0] not in UNBOUND]


def broken_link(run):
    with pytest.raises(Stopped) as caught:
        verify(run)
    assert caught.value.code == "chain-broken"
    return caught.value.message


def test_the_run_has_every_kind_of_record(run):
    names = {path.relative_to(run).as_posix().removeprefix("waves/1/") for path in bound(run)}
    assert names >= {
        *("run.json", "result.json", "notes.md", "decisions.json", "citations.json", "gates.json"),
        *("gates/tests.log", "approvals/01", "approvals/02", "specialist-manifest.json"),
        *("plan.json", "diff.patch", "source.txt", "capacity/sol.json"),
        *("contexts/sw-engineer.md", "role-cards/sw-engineer/ROLE.md"),
        *("attempt-1/evidence.json", "attempt-1/outputs/sw-engineer.json"),
        *("attempt-2/evidence.json", "attempt-2/tools/sw-engineer.json"),
    }
    assert "result.candidate.json" not in names


@pytest.mark.parametrize(
    "change",
    [
        lambda data: bytes([data[0] ^ 1]) + data[1:],
        lambda data: data[: len(data) // 2] + b"\0" + data[len(data) // 2 + 1 :],
        lambda data: data + b"\n",
        lambda data: data[:-1],
    ],
    ids=["first", "middle", "added", "removed"],
)
def test_one_byte_of_any_file_is_caught_and_the_file_named(run, change):
    for path in bound(run):
        original = path.read_bytes()
        path.write_bytes(change(original))
        message = broken_link(run)
        assert (path.name if path.suffix == ".sha256" else str(path)) in message
        path.write_bytes(original)
    assert verify(run)[1].verdict == "major-revision"


def test_the_loss_of_any_file_is_caught_and_the_file_named(run, tmp_path):
    for path in bound(run):
        aside = path.rename(tmp_path / "aside")
        if path.name == "result.json":
            assert verify(run)[1] is None
        else:
            assert str(path) in broken_link(run)
        aside.rename(path)


def test_a_record_added_after_the_result_is_caught(run):
    shutil.copytree(run / "waves/1/attempt-1", run / "waves/1/attempt-3")
    assert "attempt-3/evidence.json is newer than the result" in broken_link(run)


def test_a_failed_attempt_is_not_lost_to_a_changed_digest_before_there_is_a_result(run):
    (run / "result.json").unlink()
    evidence = json.loads((path := run / "waves/1/attempt-1/evidence.json").read_bytes())
    path.write_text(json.dumps(evidence | {"plan_sha256": "0" * 64}))
    assert str(path) in broken_link(run)


@pytest.mark.parametrize(
    "claim",
    [{"verdict": "approve"}, {"findings": []}, {"stops": []}, {"gates": []}, {"reviewers": []}],
    ids=lambda claim: next(iter(claim)),
)
def test_a_result_that_is_sealed_but_does_not_follow_from_the_evidence(run, claim):
    path = run / "result.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | claim))
    store.seal(path, path.read_bytes())
    assert f"The result's {next(iter(claim))} is not" in broken_link(run)


def test_commands_need_no_repository_no_codex_and_not_the_same_cards(run, machine, tmp_path):
    release = tmp_path / "release"
    for name in ("plugin", "roles", "shared"):
        shutil.copytree(ROOT / name, release / name)
    (release / "roles/sw-engineer/ROLE.md").write_text("Another card.\n")
    machine.env["PYTHONPATH"] = str(release / "plugin")
    machine.codex.unlink()
    shutil.rmtree(run / "objects")
    wave = run / "waves/1"
    commands = [
        (None, "verify", run),
        ("find-review-report.py", "--complete-run", wave),
        ("find-review-report.py", "--result", run / "result.json"),
        (
            *("local_reviewer_wave.py", "--plan", wave / "plan.json"),
            *("--validate-evidence", wave / "attempt-2/evidence.json"),
        ),
    ]

    def outcomes():
        return [machine.run(*args, cwd=tmp_path, script=script) for script, *args in commands]

    assert [outcome.code for outcome in outcomes()] == [0, 0, 0, 0]
    card = wave / "role-cards/sw-engineer/ROLE.md"
    card.write_text("Another card.\n")
    after = outcomes()
    assert [outcome.code for outcome in after] == [3, 1, 1, 2]
    assert all(str(card) in outcome.err for outcome in after)
