import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from accuracy_bench import answerer
from accuracy_bench.model import scratch_codex
from accuracy_bench.relay import Relay
from accuracy_bench.reviewers import codex_review
from support.machine import ROOT
from support.provider import Request, answer, message, say
from support.stories import OFF_BY_ONE

LOOK = {"type": "function", "name": "look", "parameters": {}}
SCHEMA = {"type": "object", "required": ["findings"]}


def request(*more):
    opening = [{"type": "additional_tools", "tools": [LOOK]}, {"role": "user", "content": "Task."}]
    return {"input": [*opening, *more], "text": {"format": {"schema": SCHEMA}}}


def relay(folder, *words, answer=None):
    argv = [sys.executable, folder / "relay", *words]
    return subprocess.check_output(argv, input=answer, text=True, timeout=120)


def wait_for(path):
    deadline = time.monotonic() + 120
    while not path.exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.codex
def test_codex_review_runs_its_shell_and_is_scored_through_the_relay(tmp_path, project):
    commit, folder = project.commit("Shorten a page"), tmp_path / "relay"
    (tmp_path / "cases.toml").write_text(
        f'[[case]]\nrepo = "o/pager"\nlanguage = "python"\ncommit = "{commit}"\nfix = "later"\n'
        'bug = { path = "pager.py", first = 3, last = 3 }\n'
    )
    argv = [sys.executable, "-m", "accuracy_bench", "run", "--tool=codex", "--relay", folder]
    argv += ["--cases=cases.toml", "--results=results", "--mirrors", project.path]
    env = os.environ | {"PYTHONPATH": f"{ROOT}/benchmarks{os.pathsep}{ROOT}/tests"}
    place = {"absolute_file_path": "pager.py", "line_range": {"start": 3, "end": 3}}
    finding = {"title": "T", "body": "B", "confidence_score": 1, "priority": 1}
    verdict = {"findings": [finding | {"code_location": place}], "overall_confidence_score": 1}
    verdict |= {"overall_correctness": "patch is incorrect", "overall_explanation": "Scripted."}
    run = subprocess.Popen(argv, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True)
    try:
        wait_for(folder / "c001/001.request")
        assert "TOOL exec" in relay(folder, "next", "a")
        script = 'call exec\ntext(await tools.exec_command({cmd: "git show"}))'
        result = relay(folder, "answer", "a", answer=script)
        assert "start + size - 1" in result and "TOOL exec" not in result
        assert "ALL DONE" in relay(folder, "answer", "a", answer=f"final\n{json.dumps(verdict)}")
        table = run.communicate(timeout=120)[0]
    finally:
        run.kill()
    assert "| Known bugs found | 1 |" in table and "| Requests | 2 |" in table
    assert not any("my project" in file.read_text() for file in folder.rglob("*") if file.is_file())


@pytest.mark.codex
def test_a_checker_is_answered_by_the_model_and_counted(tmp_path, project):
    def model(thread, body):
        asked = Request(json.dumps(body).encode(), {})
        said = {"checks": []} if asked.role == "checker" else answer(asked, 3, [OFF_BY_ONE])
        return message(json.dumps(said))

    with scratch_codex(tmp_path / "codex", model) as (env, traffic):
        argv = [sys.executable, "-m", "review_wave", "review", "--yes"]
        subprocess.run(argv, cwd=project.path, env=env | {"PYTHONPATH": str(ROOT / "plugin")})
    assert traffic.requests == 2


def test_a_wrong_answer_is_asked_for_again_and_a_newcomer_sees_the_whole_conversation(tmp_path):
    with ThreadPoolExecutor() as pool, Relay(tmp_path) as opened, opened.model("one") as model:
        asked = pool.submit(model, "thread", request())
        assert '"required": ["findings"]' in relay(tmp_path, "next", "a")
        for wrong, cause in (("final\n{}", "findings"), ("call ls\n{}", "look"), ("{}", "first")):
            assert cause in relay(tmp_path, "answer", "a", answer=wrong)
        (tmp_path / "c001/004.answer").write_bytes(b'\xef\xbb\xbfcall look\r\n{"list": []}\r\n')
        call = asked.result(timeout=60)
        assert (call["type"], call["arguments"]) == ("function_call", '{"list": []}')
        pool.submit(model, "thread", request(call, {"output": "a.py"}))
        result = relay(tmp_path, "next", "a")
        assert "a.py" in result and "Task." not in result
        relay(tmp_path, "release", "a")
        whole = relay(tmp_path, "next", "b")
        assert whole.index("Task.") < whole.index("call look") < whole.index("a.py")


@pytest.mark.parametrize("fresh", [False, True])
def test_an_answerer_gets_another_commit_before_one_that_it_has_seen(tmp_path, fresh):
    with Relay(tmp_path, fresh):
        for number, subject in enumerate("xxyx", 1):
            (tmp_path / f"c{number}").mkdir()
            (tmp_path / f"c{number}/subject").write_text(subject)
            (tmp_path / f"c{number}/001.request").write_text("Task.")
        given = []
        for name in "aaba":
            if taken := answerer.take(tmp_path, name):
                taken[0].with_suffix(".end").touch()
                given.append(taken[0].parent.name)
    assert given == ["c1", "c3", "c2", "c4"][: 3 if fresh else 4]


def test_with_a_login_the_tokens_of_codex_review_come_from_its_session(machine, provider, project):
    provider.script = lambda _: say("No findings.")
    commit = project.commit()
    for _ in range(2):
        review = codex_review(project.path, commit, machine.env)
        assert (review.failure, review.requests, review.tokens) == (None, 1, 1100)
