import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import pytest

from accuracy_bench import answerer, branch
from accuracy_bench.cases import Case
from accuracy_bench.model import scratch_codex
from accuracy_bench.relay import Relay
from accuracy_bench.reviewers import Checkout, codex_review
from accuracy_bench.reviews import Usage
from support.machine import ROOT, write_launcher
from support.provider import CREATED, Request, answer, completed, done, message, stream
from support.stories import OFF_BY_ONE, eventually

LOOK = {"type": "function", "name": "look", "parameters": {}}
SCHEMA = {"type": "object", "required": ["findings"]}


def request(*more):
    opening = [{"type": "additional_tools", "tools": [LOOK]}, {"role": "user", "content": "Task."}]
    return {"input": [*opening, *more], "text": {"format": {"schema": SCHEMA}}}


def relay(folder, *words, answer=None):
    argv = [sys.executable, folder / "relay", *words]
    return subprocess.check_output(argv, input=answer, text=True, timeout=120)


def finds_the_bug(thread, body):
    return message(json.dumps(answer(Request(json.dumps(body).encode(), {}), 3, [OFF_BY_ONE])))


@pytest.mark.codex
def test_codex_review_runs_its_shell_and_is_priced_through_the_relay(tmp_path, project):
    commit, folder = project.commit("Shorten a page"), tmp_path / "relay"
    (tmp_path / "cases.toml").write_text(
        f'[[case]]\nrepo = "o/pager"\nlanguage = "python"\ncommit = "{commit}"\n'
    )
    argv = [sys.executable, "-m", "accuracy_bench", "run", "--tool=codex", "--relay", folder]
    argv += ["--cases=cases.toml", "--results=results", "--mirrors", project.path]
    env = os.environ | {"PYTHONPATH": f"{ROOT}/benchmarks{os.pathsep}{ROOT}/tests"}
    place = {"absolute_file_path": "pager.py", "line_range": {"start": 3, "end": 3}}
    finding = {"title": "[P1] T", "body": "B", "confidence_score": 1, "priority": 1}
    verdict = {"findings": [finding | {"code_location": place}], "overall_confidence_score": 1}
    verdict |= {"overall_correctness": "patch is incorrect", "overall_explanation": "Scripted."}
    run = subprocess.Popen(argv, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True)
    try:
        eventually((folder / "c001/001.request").exists, 120)
        assert "TOOL exec" in relay(folder, "next", "a")
        script = 'call exec\ntext(await tools.exec_command({cmd: "git show"}))'
        result = relay(folder, "answer", "a", answer=script)
        assert "start + size - 1" in result and "TOOL exec" not in result
        assert "ALL DONE" in relay(folder, "answer", "a", answer=f"final\n{json.dumps(verdict)}")
        table = run.communicate(timeout=120)[0]
    finally:
        run.kill()
    assert "| Failing findings | 1 |" in table and "| Requests | 2 |" in table
    assert not any("my project" in file.read_text() for file in folder.rglob("*") if file.is_file())


@pytest.fixture
def ours(tmp_path):
    ours = Checkout.__new__(Checkout)  # Without the set-up, which installs packages.
    ours.launcher, ours.options = write_launcher(tmp_path / "launcher"), ()
    ours.env = {"PYTHONPATH": str(ROOT / "plugin")}
    return ours


@pytest.mark.codex
def test_a_branch_is_watched_commit_by_commit(project, ours):
    project.commit()
    project.write("extra.py", "x = 1\n")
    tip = Case(repo="o/pager", commit=project.commit(), language="python")
    scripted = SimpleNamespace(model=lambda _: nullcontext(finds_the_bug))
    review = branch.review("watch", tip, 2, str(project.path), ours, scripted)
    assert len(review.conversations) == 2 and [f.place for f in review.findings] == ["pager.py:3"]
    assert "after each commit | 2 |" in "".join(branch.table({"watch": review}))


@pytest.mark.codex
def test_our_report_gives_the_findings_and_the_usage_that_the_model_saw(tmp_path, project, ours):
    with scratch_codex(tmp_path / "codex", finds_the_bug) as (env, traffic):
        review = ours.review(project.path, project.commit(), env)
    first = review.first_reviewer()
    (found,) = first.findings
    assert (found.place, found.tier, found.fails) == ("pager.py:3", "high", True)
    assert found.text == "Page drops last item. a page is one short."
    assert first.conversations == (replace(traffic.conversations[0], requests=None),)
    assert review.total("input") == sum(usage.input for usage in traffic.conversations)


@pytest.mark.codex
def test_a_checker_is_answered_by_the_model_and_counted(tmp_path, project, ours):
    def model(thread, body):
        is_check = Request(json.dumps(body).encode(), {}).role == "checker"
        return message('{"checks": []}') if is_check else finds_the_bug(thread, body)

    ours.options = ("--check",)
    with scratch_codex(tmp_path / "codex", model) as (env, traffic):
        ours.review(project.path, project.commit(), env)
    assert [usage.requests for usage in traffic.conversations] == [1, 1]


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


def test_nobody_is_given_a_commit_that_they_have_seen_even_after_a_release(tmp_path):
    with Relay(tmp_path):
        for number, subject in enumerate("xxyx", 1):
            (tmp_path / f"c{number}").mkdir()
            (tmp_path / f"c{number}/subject").write_text(subject)
            (tmp_path / f"c{number}/001.request").write_text("Task.")
        assert answerer.take(tmp_path, "a")[0].parent.name == "c1"
        relay(tmp_path, "release", "a")
        given = []
        for name in "baabc":
            if taken := answerer.take(tmp_path, name):
                taken[0].with_suffix(".end").touch()
                given.append(name + taken[0].parent.name)
    assert given == ["bc1", "ac3", "cc2"]


def test_an_answerer_leaves_once_its_last_answer_is_accepted_and_another_follows_up(tmp_path):
    final = 'final\n{"findings": []}'
    with (
        ThreadPoolExecutor() as pool,
        Relay(tmp_path) as opened,
        opened.model("one") as model,
        opened.model("two") as other,
    ):
        asked = pool.submit(model, "thread", request())
        relay(tmp_path, "next", "a")
        pool.submit(other, "thread", request())
        assert "Answer again" in relay(tmp_path, "answer", "a", "--last", answer="final\n{}")
        assert "You have left" in relay(tmp_path, "answer", "a", "--last", answer=final)
        assert not (tmp_path / "c002/owners").exists()
        more = {"role": "user", "content": "And more?"}
        pool.submit(model, "thread", request(asked.result(timeout=60), more))
        eventually((tmp_path / "c001/003.request").exists, 120)
        whole = relay(tmp_path, "next", "b")
        assert whole.index("Task.") < whole.index("And more?")


@pytest.mark.codex
def test_with_a_login_the_usage_of_codex_review_comes_from_its_session(machine, provider, project):
    end = completed(1000, 100)
    end["response"]["usage"]["input_tokens_details"] = {"cached_tokens": 600}
    provider.script = lambda _: stream(CREATED, done(message("No findings.")), end)
    commit = project.commit()
    for _ in range(2):
        review = codex_review(project.path, commit, machine.env)
        assert review.conversations == (Usage(input=1000, cached=600, output=100, requests=1),)
        assert (review.failure, review.total("price")) == (None, 460)
