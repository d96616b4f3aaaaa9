"""The outline of a result: whether it passes, the findings, and what the verdict rests on."""

from collections import Counter
from collections.abc import Iterable

from review_wave import hosts
from review_wave.findings.showing import ranked
from review_wave.records.evidence import Usage
from review_wave.records.fields import TIERS, VERDICTS
from review_wave.records.result import Report, Result, Stop
from review_wave.records.review import Finding, Reviewer
from review_wave.records.run import Gate
from review_wave.report import preview, wording
from review_wave.report.findings import Card, card, uncounted
from review_wave.report.outline import Item, Outline, Section, present
from review_wave.result.verdict import PASSING, failing, failing_ratings
from review_wave.text import count

# The titles of the sections that some formats treat apart.
STOPS, GAPS, RATINGS = "What went wrong", "Why it is not complete", wording.RATINGS
OPEN, CLOSED, UNCOUNTED = "Findings", "Closed findings", "Not accepted"
_GATE_STATES = ("failed", "could-not-run", "not-run", "passed")
_UNFINISHED = {"blocked": "was blocked", "incomplete": "could not finish its checks"}


def outline(report: Report, *, brief: bool = False, verbose: bool = False) -> Outline:
    """`brief` leaves out what a terminal does without. `verbose` has every author's words."""
    result = report.result
    if result.status == "prepared":
        return preview.outline(report, brief)

    def cards(findings: Iterable[Finding]) -> list[Card]:
        return [card(finding, report, brief=brief, verbose=verbose) for finding in findings]

    findings, lost = ranked(result.findings), cards(uncounted(result))
    stops = [stop for stop in result.stops if not stop.superseded]
    replaced = [stop for stop in result.stops if stop.superseded and not brief]
    sections = present(
        Section(STOPS, items=[_stop(stop, report) for stop in stops], weight=2),
        Section(GAPS, items=[Item("", gap) for gap in result.gaps], weight=2),
        _ratings(report),
        Section(OPEN, cards=cards(f for f in findings if f.is_open), weight=3),
        Section(CLOSED, cards=cards(f for f in findings if not f.is_open)),
        Section(
            UNCOUNTED,
            "These come from an attempt that failed, and do not count." if lost else "",
            cards=[each._replace(marks=("not accepted",), fails=False) for each in lost],
        ),
        _gates(result, brief),
        *preview.omissions(report),
        _reviewers_at_a_glance(result) if brief else _reviewers(report),
        _coverage(report, brief),
        Section("Earlier attempts", items=[_stop(stop, report) for stop in replaced]),
        Section("Limits", items=[] if brief else [Item("", x) for x in result.limits], weight=4),
        Section("Run", _cost(result)),
    )
    return Outline(*wording.headline(report), _summary(report), sections, report.steps)


def record_of(report: Report) -> str:
    """Name the file that holds all of a report, or the command that prints it."""
    if report.standing:
        return "review-wave status --verbose"
    return f"{report.run_dir}/{'run.json' if report.result.status == 'prepared' else 'notes.md'}"


def _summary(report: Report) -> tuple[str, ...]:
    result = report.result
    tiers = Counter(finding.tier for finding in result.findings if finding.is_open)
    tally = ", ".join(f"{tiers[tier]:,} {tier}" for tier in TIERS if tiers[tier])
    lines = (
        f"{count(tiers.total(), 'open finding')}: {tally}." if tiers else "",
        f"Target: {wording.target(result)}",
        wording.MOVED_ON if report.moved_on and not wording.passes(report) else "",
    )
    return tuple(filter(None, lines))


def _stop(stop: Stop, report: Report) -> Item:
    again = f"It has failed this way {stop.recurrence} times." if stop.recurrence > 1 else ""
    evidence = f"Evidence: {stop.evidence_path}" if stop.evidence_path else ""
    details = tuple(filter(None, (again, evidence)))
    return Item(wording.wave(stop.wave, report), f"{stop.cause} [{stop.code}]", details)


def _ratings(report: Report) -> Section:
    """Give the reviewers' reasons when no finding explains why the change does not pass."""
    result = report.result
    if failing(result.findings, report.fail_on):
        return Section(RATINGS)
    reviewers = failing_ratings(result.reviewers, report.fail_on)
    return Section(RATINGS, items=[Item(r.role, r.rationale or "") for r in reviewers], weight=2)


def _reviewers(report: Report) -> Section:
    result, items = report.result, []
    for reviewer in wording.current_reviewers(result):
        earlier = reviewer.carried_from and f"in earlier run {reviewer.carried_from}"
        when = earlier or wording.wave(reviewer.wave, report)
        about = "; ".join(filter(None, [_assessment(reviewer, result), _route(reviewer), when]))
        lapsed = reviewer.lapsed and f"The rating no longer counts: {_lapse(reviewer.lapsed)}."
        items.append(Item(reviewer.role, about, tuple(filter(None, (lapsed, reviewer.rationale)))))
    lead = []
    if result.verdict and result.status == "complete":
        lead.append(f"Verdict: {result.verdict}.")
    elif result.verdict and result.verdict not in PASSING:
        lead.append(f"Verdict: {result.verdict} (review not complete).")
    if result.primary_review:
        lead.append(f"Reviewed by hand or by the agent: {result.primary_review}")
    return Section("Reviewers", " ".join(lead), items)


def _reviewers_at_a_glance(result: Result) -> Section:
    """Name each role once, however many waves there were, and say only who did not answer."""
    states: dict[str, str] = {}
    is_usual = all(reviewer.host in (None, hosts.DEFAULT) for reviewer in result.reviewers)
    for reviewer in wording.current_reviewers(result):
        name = reviewer.role + (" (not independent)" if reviewer.route == "parent" else "")
        if reviewer.host and not is_usual:
            name += f" on {wording.host(reviewer.host)}"
        is_accepted = reviewer.state == "accepted"
        states[name] = states.get(name, "") if is_accepted else f" {_state(reviewer, result)}"
    parts = [
        wording.listing([name for name in states if states[name] == state], 10) + state
        for state in dict.fromkeys(states.values())
    ]
    return Section("Reviewers", f"{'; '.join(parts)}." if parts else "")


def _rating(reviewer: Reviewer, result: Result) -> str:
    """In a review that is not complete, "approve" beside a name would read as a pass."""
    if not reviewer.rating:
        return "no rating"
    name = f" ({VERDICTS[reviewer.rating - 1]})" if result.status == "complete" else ""
    return f"rating {reviewer.rating}{name}"


def _lapse(reason: str) -> str:
    return reason.replace("by parent", f"by {wording.person('parent')}")


def _state(reviewer: Reviewer, result: Result) -> str:
    if reviewer.state == "not-run":
        return "gave no answer yet" if result.status == "running" else "did not run"
    return "failed" if reviewer.state == "failed" else "answered in an attempt that failed"


def _assessment(reviewer: Reviewer, result: Result) -> str:
    rating = _rating(reviewer, result)
    if reviewer.state == "accepted":
        return f"{rating}, {_UNFINISHED.get(reviewer.readiness or '', 'finished its checks')}"
    detail = rating if reviewer.state == "not-accepted" else reviewer.failure_code
    return _state(reviewer, result) + (f" ({detail})" if detail else "")


def _route(reviewer: Reviewer) -> str:
    routes = {"subagent": "a subagent", "parent": "the calling agent, not independent"}
    name = routes.get(reviewer.route) or wording.host(reviewer.host or "")
    effort = reviewer.effort and f"{reviewer.effort} effort"
    return ", ".join(filter(None, [name, reviewer.model, effort]))


def _gates(result: Result, brief: bool) -> Section:
    gates = sorted(result.gates, key=lambda gate: _GATE_STATES.index(gate.state))
    if not brief:
        lead = "" if gates or result.status == "empty" else "None were run."
        return Section("Gates", lead, [_gate(gate) for gate in gates], weight=4)
    quiet = {s: [gate.name for gate in gates if gate.state == s] for s in _GATE_STATES[2:]}
    parts = [f"{wording.listing(n)} {s.replace('-', ' ')}." for s, n in quiet.items() if n]
    return Section("Gates", " ".join(parts), [_gate(g) for g in gates if g.state not in quiet])


def _gate(gate: Gate) -> Item:
    state = gate.state.replace("-", " ") + (f": {gate.detail}" if gate.detail else "")
    log = (f"Log: {gate.log_path}",) if gate.log_path and gate.state != "passed" else ()
    return Item(gate.name, f"{state} (`{gate.command}`)", log)


def _coverage(report: Report, brief: bool) -> Section:
    c = report.result.coverage
    if not (total := len(c.reviewed) + len(c.skipped) + len(c.unreviewed)):
        return Section("Coverage")
    verb = "reviewed or under review" if report.result.status == "running" else "reviewed"
    parts = [f"{len(c.reviewed):,} of {count(total, 'changed file')} {verb}"]
    parts += [f"{len(c.unreviewed):,} not reviewed"] if c.unreviewed else []
    parts += [f"{len(c.skipped):,} skipped"] if c.skipped else []
    parts += [f"{count(sum(c.hidden.values()), 'changed line')} masked"] if c.hidden else []
    lead = " ".join([", ".join(parts) + ".", *preview.history(report.run)])
    items = [Item(p, f"in run {c.carried[p]}" if p in c.carried else "") for p in c.reviewed]
    return Section("Coverage", lead, [] if brief else items)


def _cost(result: Result) -> str:
    if result.usage == Usage() and not result.duration_ms:
        return result.run_id
    time = wording.duration(result.duration_ms)
    return f"{result.run_id}; {wording.tokens(result.usage)}; {time}"
