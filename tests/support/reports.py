"""Reports built by hand, for every format's tests."""

from review_wave.records.evidence import Usage
from review_wave.records.result import Coverage, Metadata, Report, Result, Stop
from review_wave.records.review import CodeLine, Finding, Reviewer
from review_wave.records.run import (
    FileVersion,
    Gate,
    MaskedSecret,
    Omission,
    Run,
    Seat,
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


def finding(number=1, **changes):
    lines = [
        "def page(items, number, size):",
        "    start = number * size",
        "    return items[start:-1]",
    ]
    evidence = (
        "pager.py:3: return items[start:-1]",
        (
            "Why: A slice already leaves out its end, so each page loses its last item, and `page` "
            "returns nothing at all for a size of one."
        ),
        "Fix: End the slice at `start + size`.",
        "Confidence: 0.9",
    )
    excerpt = tuple(CodeLine(*each) for each in enumerate(lines, 1))
    return Finding(
        *(f"F{number}", f"page-drops-item-{number}", "high", False, "open", "pager.py", 3),
        *("exact", "new", excerpt, ("sw-engineer",), evidence),
    )._replace(**changes)


def reviewer(role="sw-engineer", **changes):
    return Reviewer(
        *(role, 1, "app-server", "accepted", SHA, "sol-1", "high", 3, "complete"),
        *("The slice is wrong.", ("F1",), ("app.py",), 1, Usage(9000, 0, 400)),
    )._replace(**changes)


def seat(role="sw-engineer", **changes):
    return Seat(role, "source changed", "sol-1", "high", SHA, "c.md", SHA, 12_000)._replace(
        **changes
    )


def wave(number=1, files=("pager.py",), **changes):
    return Wave(
        *(number, f"waves/{number}", files, "local", "one module", (seat(),), ()),
        *("source.txt", SHA, "diff.patch", SHA, "plan.json", SHA),
    )._replace(**changes)


def report(**changes):
    """A complete review with one finding. A change goes to each record that has that field."""
    target = Subject(
        "uncommitted", "uncommitted changes", "1" * 40, None, "main", "2" * 40, "3" * 40
    )
    files = (FileVersion("pager.py", "a", "b", 900),)
    run = Run(1, "r1", "2026-01-01T00:00:00Z", REPOSITORY, target, files, (wave(),))
    result = Result(
        *(1, "r1", "complete", "major-revision", "complete", (), target),
        *(Coverage(("pager.py",), (), (), {}), (finding(),), (), (reviewer(),), None, (), (), ()),
        *(("No code was run.",), Usage(9000, 1000, 400), 83_000),
        Metadata("parallel", "app-server-parent-observed", False, (), "0.173.0"),
        {"run.json": SHA},
    )
    run = run._replace(gates=changes.pop("commands", {}))
    whole = Report(RUN_DIR, run, result, None, None, (), "Fix the open findings.", False)
    assert set(changes) <= {*Run._fields, *Result._fields, *Report._fields}

    def changed(record, but=""):
        return record._replace(
            **{k: v for k, v in changes.items() if k in record._fields and k != but}
        )

    return changed(whole)._replace(run=changed(run, but="gates"), result=changed(result))


def preview(**changes):
    prepared = {"status": "prepared", "verdict": None, "readiness": None, "findings": ()}
    step = {"next_step": f"To start the review:\n  {COMMAND}", "run_command": COMMAND}
    return report(**prepared | step | {"reviewers": (), "approval_digest": SHA} | changes)


def crowded(files, findings, text="", make=report, **changes):
    """A report with something in every list, and `text` in every string that an outsider writes."""
    paths = tuple(f"src/module_{n}{text}.py" for n in range(files))
    tiers = ("nit", "low", "medium", "high")
    said = (f"a.py:1: {text}", f"Why: it fails. {text}", f"Fix:\n```\n{text}\n```\n{text}")
    found = tuple(
        finding(
            n, tier=tiers[n % 4], path=paths[n % files], signature=f"defect-{n}{text}"
        )._replace(evidence=said, excerpt=(CodeLine(3, f"code {text}"),) if n % 2 else ())
        for n in range(findings)
    )
    omitted = tuple(Omission(f"other/{path}", f"a reason {text}") for path in paths[::10])
    seats = (seat(reason=f"why {text}"),)
    waves = tuple(
        wave(n // 25 + 1, paths[n : n + 25], risk_reason=f"wide {text}", seats=seats)
        for n in range(0, files, 25)
    )
    fields = {
        "target": report().run.target._replace(label=f"branch {text}", paths=(f"src{text}",)),
        "files": tuple(FileVersion(path, "a", "b", n) for n, path in enumerate(paths)),
        "waves": waves,
        "coverage": Coverage(paths, omitted, omitted, {paths[0]: "r0"}),
        "findings": found,
        "not_accepted": found[::10],
        "gaps": tuple(f"Wave {each.number} failed. {text}" for each in waves),
        "reviewers": tuple(
            reviewer(wave=each.number, rationale=f"So. {text}", files_read=each.files, lapsed=text)
            for each in waves
        ),
        "primary_review": f"Read it all. {text}",
        "gates": (Gate("tests", f"pytest {text}", "failed", f"exit 1 {text}", "gates/tests.log"),),
        "commands": {"tests": f"pytest {text}"},
        "gates_requested": True,
        "stops": tuple(
            Stop(w.number, "late", f"Late. {text}", "Retry.", 1, "e", False) for w in waves
        ),
        "secrets": tuple(MaskedSecret(path, 1, "aws", "f00d", True) for path in paths[::10]),
    }
    return make(**fields | changes)
