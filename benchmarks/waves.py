"""Whole reviews on the real Codex, against a bare client that runs the same turns."""

import json
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from review_wave.hosts.base import Task, Tool
from review_wave.hosts.codex import lockdown
from review_wave.text import size
from review_wave.wave import look
from review_wave.wave.answers import output_schema
from support import handmade
from support.machine import ROOT
from support.plans import APPROVAL
from support.provider import review, say
from timing import race, row
from workbench import FOUR, LAUNCHER, Workbench

PLAN_REVIEW = ROOT / "skills/codex-review/scripts/run_codex_review.sh"


def bare_client(bench: Workbench, plan_path: Path, with_turns: bool = True) -> Callable[[], object]:
    plan, config = json.loads(plan_path.read_bytes()), lockdown.thread_config((), ())
    tool = Tool(
        name="look", description=look.DESCRIPTION, schema=look.SCHEMA, max_calls=0, answer=str
    )
    schema = output_schema(plan["source_sha256"], plan["diff_sha256"])
    job = {
        "command": [str(bench.machine.codex), "app-server", *lockdown.process_options({})],
        "threads": [
            lockdown.thread_request(
                Task(
                    name=n["role_id"],
                    context="",
                    schema=schema,
                    model=n["model"],
                    effort=n["reasoning_effort"],
                    window=n.get("model_context_window"),
                    tools=(tool,) * ("tools" in plan),
                ),
                config,
            )[1]
            for n in plan["nodes"]
        ],
        "contexts": [str(plan_path.parent / node["context_path"]) for node in plan["nodes"]],
        "turn": {"outputSchema": schema} if with_turns else {},
    }
    path = bench.folder / f"job-{time.monotonic_ns()}.json"
    path.write_text(json.dumps(job))
    client = Path(__file__).with_name("bare_client.py")
    return partial(bench.run, sys.executable, "-IS", client, path, cwd=bench.folder)


def reviews(bench: Workbench) -> Iterator[str]:
    for changed in (1, 17, 34):
        repo = bench.repository(f"review-{changed}", 300, changed, largest=8_000)
        ours = partial(bench.run, LAUNCHER, "review", "--yes", "--full", cwd=repo.path)
        bench.provider.script = review
        report = json.loads(ours(*FOUR, "--format=json"))
        (plan,), wave = report["plans"], report["waves"][0]
        change = sum(
            Path(plan).with_name(wave[n]).stat().st_size for n in ("diff_path", "source_path")
        )
        four, bare = race(partial(ours, *FOUR), bare_client(bench, Path(plan)), rounds=15)
        yield row(f"`review --yes`, 4 reviewers, {size(change)}", four, "bare client", bare, 2.5)
        if changed == 17:
            bench.provider.script = lambda request: time.sleep(2) or review(request)
            four, one = race(partial(ours, *FOUR), partial(ours, "--quick"), rounds=3)
            yield row("The same, answers take 2 s", four, "1 reviewer", one, 1.15)
        bench.provider.requests.clear()


def request_bytes(bench: Workbench) -> Iterator[str]:
    repo = bench.repository("one-line", 20, 0, largest=1_500)
    path = next(repo.path.glob("area0/*/*"))
    path.write_text(path.read_text().replace("# ", "# file ", 1))
    bench.provider.script = review
    bench.run(LAUNCHER, "review", "--yes", cwd=repo.path)
    ours = bench.provider.requests[-1]
    assert "# file " in ours.context
    bench.provider.script = lambda _: say("No findings.")
    bench.run(bench.machine.codex, "review", "--uncommitted", cwd=repo.path)
    sent, theirs = len(ours.raw) / 1e3, len(bench.provider.requests[-1].raw) / 1e3
    work = "Request for a one-line change"
    yield row(work, sent, "`codex review`, without the diff", theirs, None, "KB")
    yield row(work, sent, "the budget", 9, 1, "KB")


def second_look(bench: Workbench) -> Iterator[str]:
    repo, sent = bench.repository("second-look", 300, 40, largest=4_000), []
    bench.provider.script = review
    for _ in range(2):
        bench.provider.requests.clear()
        bench.run(LAUNCHER, "review", "--yes", cwd=repo.path)
        sent.append(sum(len(request.raw) for request in bench.provider.requests) / 1e3)
        fixed = repo.path / bench.chance.choice(repo.git("diff", "--name-only").splitlines())
        fixed.write_text(bench.edited(fixed.read_text()))
    yield row(
        "Requests after a fix to 1 of 40 files", sent[1], "the first review", sent[0], 0.2, "KB"
    )


def largest_wave(bench: Workbench) -> Iterator[str]:
    repo, sources = bench.repository("largest", 20, 3), bench.sources(20_000, 200_000)
    added, total = [], 0
    while total < 880_000:  # Twice, as diff and as source, that nearly fills a context.
        name, text = next(sources)
        if total + len(text) < 900_000:
            added.append(repo.write(f"new/{len(added)}_{name}", text).relative_to(repo.path))
            total += len(text)
        sources = bench.sources(5_000, 19_000) if total > 700_000 else sources
    folder = bench.folder / "largest-wave"
    plan = handmade.build(folder, repo.path, added, handmade.FOUR, handmade.MAX_CONTEXT).path
    script = ROOT / "bin/python", ROOT / "shared/local_reviewer_wave.py", "--plan", plan
    bench.provider.script = review

    def wave() -> None:
        bench.run(*script, "--out", folder / "out", cwd=folder)
        shutil.rmtree(folder / "out")
        bench.provider.requests.clear()

    check = partial(bench.run, *script, "--check-host", cwd=folder)
    ours, bare = race(check, bare_client(bench, plan, with_turns=False), rounds=9)
    yield row("`--check-host`, 4 x 2 MiB", ours, "bare client", bare, 2.5)
    ours, bare = race(wave, bare_client(bench, plan), rounds=9)
    yield row("A wave, 4 x 2 MiB", ours, "bare client", bare, 2.5)
    peak = bench.peak_mb(*script, "--out", folder / "out", cwd=folder)
    yield row("Its peak memory", peak, "the budget", 150, 1, "MB")


def plan_review(bench: Workbench) -> Iterator[str]:
    bench.provider.script = lambda _: say(APPROVAL)
    for files, plan_bytes in ((300, 5_000), (5_000, 100_000)):
        repo, plan = bench.repository(f"plan-{files}", files, 0, 3_000), bench.folder / "plan.md"
        plan.write_text(next(bench.sources(plan_bytes, plan_bytes * 3 // 2))[1])
        paths = "--plan-file", plan, "--feedback-file", bench.folder / "feedback.md"
        ours = partial(bench.run, "bash", PLAN_REVIEW, *paths, cwd=repo.path)
        assert ours().startswith(b"VERDICT:APPROVED")
        options = (
            "exec",
            "-s",
            "read-only",
            "--json",
            "-m",
            bench.provider.requests[-1].body["model"],
        )
        theirs = partial(
            bench.run, bench.machine.codex, *options, "-", cwd=repo.path, feed=plan.read_bytes()
        )
        took, bare = race(ours, theirs, rounds=11)
        work = f"`run_codex_review.sh`, {size(plan.stat().st_size)}, {files:,} files"
        yield row(work, took, "`codex exec`", bare, 2.5)
