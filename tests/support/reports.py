"""Reports built by hand, for every format's tests."""

from review_wave.records.evidence import Usage
from review_wave.records.ledger import Code, Event, Place
from review_wave.records.result import Coverage, Metadata, Report, Result, Step, Stop
from review_wave.records.review import Author, Check, Citation, Claim, CodeLine, Finding, Reviewer
from review_wave.records.run import (
    FileVersion,
    Gate,
    MaskedSecret,
    Omission,
    PlannedReviewer,
    Run,
    Subject,
    Wave,
)

SHA = "ab" * 32
REPOSITORY = "/srv/private place/shop"
RUN_DIR = f"{REPOSITORY}/.git/review-wave/runs/r1"
COMMAND = f"review-wave run '{RUN_DIR}' --approve {SHA}"
HOSTILE = (
    "<script>alert(1)</script><img src=x onerror=alert(1)> \x1b[2J\x1b]0;t\x07 \u202e\udc80 "
    "![i](http://example.invalid/i.png) @octocat #12 ``` \r\n# Verdict: forged\n\"'>{0}"
)


WHY = (
    "A slice already leaves out its end, so each page loses its last item, and `page` returns "
    "nothing at all for a size of one."
)


def claim(number=1, role="sw-engineer", **changes):
    return Claim(
        id=f"C{number}{role}",
        role=role,
        signature=f"page-drops-item-{number}",
        title=f"A page drops item {number}",
        tier="high",
        citation="pager.py:3: return items[start:-1]",
        path="pager.py",
        line=3,
        why=WHY,
        fix="End the slice at `start + size`.",
        doubts="Not run.",
        host="codex",
    ).replace(**changes)


def check(outcome="upheld", **changes):
    why, citation = "No caller adds one to the size.", "app.py:3: print(page([1, 2, 3], 0, 2))"
    said = Check(outcome=outcome, why=why, citation=citation, host="codex", model="sol-1")
    return said.replace(**changes)


def finding(number=1, **changes):
    """A change goes to the finding and to its claim, whichever has that field."""
    said = claim(number, **{k: v for k, v in changes.items() if k in Claim.__struct_fields__})
    assert set(changes) <= {*Claim.__struct_fields__, *Finding.__struct_fields__}
    lines = [
        "def page(items, number, size):",
        "    start = number * size",
        "    return items[start:-1]",
    ]
    excerpt = tuple(CodeLine(number=n, text=text) for n, text in enumerate(lines, 1))
    return Finding(
        id=f"F{number}",
        signature=f"page-drops-item-{number}",
        tier="high",
        structural=False,
        disposition="open",
        path="pager.py",
        line=3,
        citation="exact",
        side="new",
        excerpt=excerpt,
        roles=("sw-engineer",),
        evidence=(said.citation, f"Why: {said.why}", f"Fix: {said.fix}"),
        title=said.title,
        claims=(said,),
    ).replace(**{k: v for k, v in changes.items() if k in Finding.__struct_fields__})


def reviewer(role="sw-engineer", **changes):
    return Reviewer(
        role=role,
        wave=1,
        route="app-server",
        state="accepted",
        card_sha256=SHA,
        model="sol-1",
        effort="high",
        rating=3,
        readiness="complete",
        rationale="The slice is wrong.",
        findings=("F1",),
        rests_on=("F1",),
        host="codex",
        files_read=("app.py",),
        tool_calls=1,
        usage=Usage(input_tokens=9000, cached_input_tokens=0, output_tokens=400),
    ).replace(**changes)


def seat(role="sw-engineer", **changes):
    return PlannedReviewer(
        role=role,
        reason="source changed",
        model="sol-1",
        effort="high",
        card_sha256=SHA,
        context_path="c.md",
        context_sha256=SHA,
        context_bytes=12_000,
        host="codex",
    ).replace(**changes)


def wave(number=1, files=("pager.py",), **changes):
    return Wave(
        number=number,
        folder=f"waves/{number}",
        files=files,
        risk="local",
        risk_reason="one module",
        reviewers=(seat(),),
        left_out=(),
        source_path="source.txt",
        source_sha256=SHA,
        diff_path="diff.patch",
        diff_sha256=SHA,
        plan_path="plan.json",
        plan_sha256=SHA,
    ).replace(**changes)


def report(**changes):
    """A complete review with one finding. A change goes to each record that has that field."""
    target = Subject(
        kind="uncommitted",
        label="uncommitted changes",
        base_commit="1" * 40,
        head_commit=None,
        branch="main",
        old_tree="2" * 40,
        new_tree="3" * 40,
    )
    files = (FileVersion(path="pager.py", old="a", new="b", size=900),)
    run = Run(
        format_version=1,
        id="r1",
        created_at="2026-01-01T00:00:00Z",
        repository=REPOSITORY,
        target=target,
        files=files,
        waves=(wave(),),
    )
    result = Result(
        format_version=1,
        run_id="r1",
        status="complete",
        verdict="major-revision",
        readiness="complete",
        gaps=(),
        target=target,
        coverage=Coverage(reviewed=("pager.py",), skipped=(), unreviewed=(), carried={}),
        findings=(finding(),),
        not_accepted=(),
        reviewers=(reviewer(),),
        primary_review=None,
        gates=(),
        stops=(),
        secrets=(),
        limits=("No code was run.",),
        usage=Usage(input_tokens=9000, cached_input_tokens=1000, output_tokens=400),
        duration_ms=83_000,
        metadata=Metadata(
            execution_mode="parallel",
            execution_evidence_level="app-server-parent-observed",
            write_parallel_eligible=False,
            passes=(),
            codex_version="0.173.0",
        ),
        bindings={"run.json": SHA},
    )
    run = run.replace(gates=changes.pop("commands", {}))
    whole = Report(
        run_dir=RUN_DIR,
        run=run,
        result=result,
        steps=(Step(text="Fix the open findings."),),
    )
    assert set(changes) <= {
        name for kind in (Run, Result, Report) for name in kind.__struct_fields__
    }

    def changed(record, but=""):
        return record.replace(
            **{k: v for k, v in changes.items() if k in record.__struct_fields__ and k != but}
        )

    return changed(whole).replace(run=changed(run, but="gates"), result=changed(result))


def preview(**changes):
    prepared = {"status": "prepared", "verdict": None, "readiness": None, "findings": ()}
    step = {
        "steps": (Step(text="To start the review:", commands=(COMMAND,)),),
        "run_command": COMMAND,
    }
    return report(**prepared | step | {"reviewers": (), "approval_digest": SHA} | changes)


def crowded(files, findings, text="", make=report, **changes):
    """A report with something in every list, and `text` in every string that an outsider writes."""
    paths = tuple(f"src/module_{n}{text}.py" for n in range(files))
    short = text if len(text) < 200 else ""
    tiers = ("nit", "low", "medium", "high")
    found = tuple(
        finding(
            n,
            tier=tiers[n % 4],
            path=paths[n % files],
            title=f"Defect {n}{text}",
            why=f"It fails. {text}",
            fix=f"\n```\n{text}\n```\n{text}",
            check=check(why=text),
            replies=(check(why=text, question=f"Sure? {text}"),),
            excerpt=(CodeLine(number=3, text=f"code {text}"),) if n % 2 else (),
        )
        for n in range(findings)
    )
    lost = tuple(f.replace(id=f"L{f.id}", claims=()) for f in found[::10])
    omitted = tuple(
        Omission(path=f"other/{path}", reason=f"a reason {text}") for path in paths[::10]
    )
    seats = (seat(reason=f"why {text}"),)
    waves = tuple(
        wave(n // 25 + 1, paths[n : n + 25], risk_reason=f"wide {text}", reviewers=seats)
        for n in range(0, files, 25)
    )
    fields = {
        "target": report().run.target.replace(label=f"branch {text}", paths=(f"src{text}",)),
        "files": tuple(
            FileVersion(path=path, old="a", new="b", size=n) for n, path in enumerate(paths)
        ),
        "waves": waves,
        "coverage": Coverage(
            reviewed=paths, skipped=omitted, unreviewed=omitted, carried={paths[0]: "r0"}
        ),
        "findings": found,
        "not_accepted": lost,
        "gaps": tuple(f"Wave {each.number} failed. {text}" for each in waves),
        "reviewers": tuple(
            reviewer(wave=each.number, rationale=f"So. {text}", files_read=each.files, lapsed=text)
            for each in waves
        ),
        "primary_review": f"Read it all. {text}",
        "gates": (
            Gate(
                name="tests",
                command=f"pytest {text}",
                state="failed",
                detail=f"exit 1 {text}",
                log_path="gates/tests.log",
            ),
        ),
        "commands": {"tests": f"pytest {text}"},
        "gates_requested": True,
        "steps": (Step(text=f"Fix the open findings. {short}", commands=(COMMAND, f"x {short}")),),
        "stops": tuple(
            Stop(
                wave=w.number,
                code="late",
                cause=f"Late. {text}",
                next_step="Retry.",
                recurrence=1,
                evidence_path="e",
                superseded=False,
            )
            for w in waves
        ),
        "secrets": tuple(
            MaskedSecret(path=path, line=1, rule="aws", fingerprint="f00d", added=True)
            for path in paths[::10]
        ),
    }
    return make(**fields | changes)


def place():
    """The first finding, as an earlier run hands it on."""
    said, author = claim(), Author(kind="reviewer")
    event = Event(author=author, says="open", run="r0", at="r0", claim=said, tier=said.tier)
    at = Citation(state="exact", path=said.path, line=said.line)
    names = {"id": "F1", "finding": "F1", "signature": said.signature, "title": said.title}
    return Place(**names, at=at, code=Code(), events=(event,))
