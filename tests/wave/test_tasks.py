"""Tasks other than a wave's reviewers: their tools, their sessions and their failures."""

import json
import shutil
import subprocess

import pytest

from review_wave.errors import Stopped
from review_wave.hosts.base import Budget, Tool
from review_wave.records.evidence import ToolCall
from support.changes import frozen
from support.credentials import github_token
from support.provider import call, look, say
from support.tasks import run, task

BUDGET = Budget(calls=5, bytes=50_000)


def reads_then_answers(request):
    if "output" in request.body["input"][-1]:
        return say("Done.")
    return look(request, read=[{"path": "app.py"}])


def test_a_task_with_no_tree_is_offered_no_tool(host, provider):
    provider.script = lambda _: say("Done.")
    assert run(host, task(look=BUDGET)).answer() == "Done."
    assert provider.requests[0].tools == []


def test_another_tool_is_offered_beside_look_and_is_masked_and_recorded(host, project, provider):
    def answer(arguments):
        text = f"printed {github_token()}"
        return ToolCall(tool="run", arguments=json.dumps(arguments), success=True, answer=text)

    tool = Tool(
        name="run", description="Run.", schema={"type": "object"}, max_calls=1, answer=answer
    )
    provider.script = lambda r: say("Done.") if r.tool_outputs else call(r, "run", command="x")
    batch = run(host, task(look=BUDGET, tools=(tool,)), trees=frozen(project).trees)
    (made,), last = batch.outcomes[0].calls, provider.requests[-1]
    assert batch.answer() == "Done." and sorted(last.tools) == ["look", "run"]
    assert [made.answer] == last.tool_outputs == ["printed [masked github-token]"]


def test_a_kept_session_goes_on_under_the_same_controls(host, machine, project, provider):
    machine.configure_codex(top='service_tier = "fast"\nsandbox_mode = "danger-full-access"')
    provider.script, trees = reads_then_answers, frozen(project).trees
    (first,) = run(host, task("One.", look=BUDGET, keep_session=True), trees=trees).outcomes
    batch = run(host, task("Two.", look=BUDGET, resume=first.session), trees=trees)
    (second,), last = batch.outcomes, provider.requests[-1]
    assert batch.answer() == "Done." and last.texts() == ["One.", "Two."]
    assert last.tools == ["look"] and "service_tier" not in last.body
    assert (second.session, second.controls) == (first.session, first.controls)
    assert second.usage == first.usage and second.files_read == ("app.py",)


def test_only_a_session_that_we_kept_is_resumed(host, machine, provider):
    provider.script = lambda _: say("Done.")
    plain = [machine.codex, "exec", "--json", "--skip-git-repo-check", "-"]
    events = subprocess.check_output(plain, input=b"Hi", env=machine.env, cwd=machine.home)
    theirs = json.loads(events.splitlines()[0])["thread_id"]
    not_kept = run(host, task()).outcomes[0].session
    for session in (theirs, not_kept, "nonsense"):
        assert run(host, task(resume=session)).failure.code == "session-not-resumed"
    assert len(provider.requests) == 2


def test_an_answer_does_not_count_if_we_could_show_nothing(host, project, provider):
    provider.script, trees = reads_then_answers, frozen(project).trees
    shutil.rmtree(project.path / ".git")
    with pytest.raises(Stopped, match="Every look at the repository failed") as caught:
        run(host, task(look=BUDGET), trees=trees).answer()
    assert caught.value.code == "tool-failed"


def test_a_models_own_wrong_guess_is_not_such_a_failure(host, project, provider):
    provider.script = lambda r: say("Done.") if r.tool_outputs else look(r, read=[{"path": "no"}])
    assert run(host, task(look=BUDGET), trees=frozen(project).trees).answer() == "Done."
