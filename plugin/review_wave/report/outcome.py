"""The outline of a report: the verdict, the findings, and what the verdict rests on."""

from review_wave.records.evidence import Usage
from review_wave.records.result import Report, Result, Stop
from review_wave.records.run import Gate
from review_wave.report import preview, wording
from review_wave.report.outline import Item, Outline, Section, present
from review_wave.text import count

# The titles of the sections that some formats treat apart.
GAPS, STOPS, OPEN = "Why it is not complete", "Stops", "Findings"
_GATE_STATES = ("failed", "could-not-run", "not-run", "passed")


def outline(report: Report, *, brief: bool = False) -> Outline:
    """`brief` leaves out what the terminal does without: rationales, file names and limits."""
    result = report.result
    if result.status == "prepared":
        return preview.outline(report)
    findings = wording.ranked(result.findings)
    still_open = [finding for finding in findings if finding.is_open]
    summary = [f"Target: {wording.target(result)}"]
    if still_open:
        summary.insert(0, f"{count(len(still_open), 'open finding')}: {wording.tally(still_open)}.")
    elif result.status == "complete" and result.verdict:
        summary.insert(0, "No open findings.")
    if failed := [gate.name for gate in result.gates if gate.state == "failed"]:
        summary.append(f"{count(len(failed), 'gate')} failed: {', '.join(failed)}.")
    if report.moved_on:
        summary.append(wording.MOVED_ON)
    gates = sorted(result.gates, key=lambda gate: _GATE_STATES.index(gate.state))
    stops = sorted(result.stops, key=lambda stop: stop.superseded)
    sections = present(
        Section(GAPS, items=[Item("", gap) for gap in result.gaps], weight=2),
        Section(STOPS, items=[_stop(stop) for stop in stops]),
        Section(OPEN, findings=still_open, weight=3),
        Section("Closed findings", findings=findings[len(still_open) :]),
        Section(
            "Not accepted",
            wording.NOT_ACCEPTED if result.not_accepted else "",
            findings=wording.ranked(result.not_accepted),
        ),
        _reviewers(report, brief),
        Section("Gates", _no_gates(result, brief), [_gate(gate) for gate in gates], weight=4),
        *(
            _first(10, section) if brief else section
            for section in (_coverage(result, brief), *preview.omissions(report))
        ),
        _limits(result, brief),
        Section("Run", _cost(result)),
    )
    return Outline(*wording.headline(result), tuple(summary), sections, report.next_step)


def _first(number: int, section: Section) -> Section:
    return section._replace(items=section.items[:number], cut=len(section.items[number:]))


def _stop(stop: Stop) -> Item:
    facts = [f"Wave {stop.wave}, occurrence {stop.recurrence}."]
    facts.append("A later attempt replaced it." if stop.superseded else stop.next_step)
    evidence = [f"Evidence: {stop.evidence_path}"] if stop.evidence_path else []
    return Item(stop.code, stop.cause, (" ".join(facts), *evidence))


def _reviewers(report: Report, brief: bool) -> Section:
    result, items = report.result, []
    for reviewer in result.reviewers:
        wave = f"; wave {reviewer.wave}" if len(report.run.waves) > 1 else ""
        about = f"{wording.assessment(reviewer, result)}; {wording.route(reviewer)}{wave}"
        lapsed = reviewer.lapsed and f"The rating no longer counts: {reviewer.lapsed}."
        details = (lapsed, None if brief else reviewer.rationale)
        items.append(Item(reviewer.role, about, tuple(filter(None, details))))
    if result.primary_review:
        lead = "With a primary review." if brief else f"Primary review: {result.primary_review}"
    else:
        lead = "No primary review." if items else ""
    readiness = f"Readiness {result.readiness}. " if result.readiness and items else ""
    return Section("Reviewers", readiness + lead, items)


def _no_gates(result: Result, brief: bool) -> str:
    return "" if result.gates or brief or result.status == "empty" else "None were run."


def _gate(gate: Gate) -> Item:
    state = gate.state.replace("-", " ") + (f": {gate.detail}" if gate.detail else "")
    log = (f"Log: {gate.log_path}",) if gate.log_path and gate.state != "passed" else ()
    return Item(gate.name, f"{state} (`{gate.command}`)", log)


def _coverage(result: Result, brief: bool) -> Section:
    c = result.coverage
    reviewed, skipped, unreviewed, carried = c.reviewed, c.skipped, c.unreviewed, c.carried
    total = len(reviewed) + len(skipped) + len(unreviewed)
    if not total:
        return Section("Coverage")
    verb = "reviewed or under review" if result.status == "running" else "reviewed"
    parts = [f"{len(reviewed):,} of {count(total, 'changed file')} {verb}"]
    parts += [f"{len(unreviewed):,} not reviewed"] if unreviewed else []
    parts += [f"{len(skipped):,} skipped"] if skipped else []
    lead = ", ".join(parts) + "."
    if carried:
        lead += f" {len(carried):,} reviewed in an earlier run, before these edits:"
    items = [Item(path, f"in run {run}") for path, run in carried.items()]
    fresh = [] if brief else [Item(path) for path in reviewed if path not in carried]
    return Section("Coverage", lead, items + fresh)


def _limits(result: Result, brief: bool) -> Section:
    if brief and result.limits:
        return Section(
            "Limits", f"{len(result.limits)}, which `review-wave show --format markdown` lists."
        )
    return Section("Limits", items=[Item("", limit) for limit in result.limits], weight=4)


def _cost(result: Result) -> str:
    if result.usage == Usage() and not result.duration_ms:
        return result.run_id
    return (
        f"{result.run_id}; {wording.tokens(result.usage)}; {wording.duration(result.duration_ms)}"
    )
