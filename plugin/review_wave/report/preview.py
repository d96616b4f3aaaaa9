"""The outline on which a user approves a paid run."""

from collections.abc import Iterator

from review_wave.findings.showing import shown
from review_wave.git.repository import PROJECT_FILE
from review_wave.hosts import DEFAULT
from review_wave.plan.context import GUIDELINE_NAMES
from review_wave.plan.cost import cost_of
from review_wave.records.result import Report
from review_wave.records.run import Allotment, PlannedReviewer, Run, Toolchain, Wave
from review_wave.report import wording
from review_wave.report.outline import Item, Outline, Section, present
from review_wave.result.checks import to_rerun
from review_wave.text import count, size

_RULE_FILES = (*GUIDELINE_NAMES, PROJECT_FILE)


def outline(report: Report, brief: bool) -> Outline:
    run = report.run
    headline, tone = wording.headline(report)
    summary = [f"Target: {wording.target(report.result)}", *history(run)]
    if (cost := cost_of(run)).greatest:
        headline = f"Preview: about {_tokens(cost.likely)} of input; nothing has been reviewed yet"
        estimate = (
            f"It could reach {_tokens(cost.greatest)}, and the model's output is extra. Both "
            "figures include other code that reviewers read, and count resent input at a tenth."
        )
        summary.insert(0, estimate)
    if run.only_checks:
        headline = "Preview: only a checker would be paid for; nothing has been run yet"
    if rules := [f.path for f in run.files if f.path.rpartition("/")[2] in _RULE_FILES]:
        names = wording.listing(rules)
        summary.append(f"Rules come from the base, so the edits to {names} apply once merged.")
    if report.moved_on:
        summary.append(wording.MOVED_ON)
    sections = present(
        _files(run, brief),
        *omissions(report),
        Section("Reviewers", items=[i for w in run.waves for i in _wave(w, report)], weight=2),
        *_allotments(run),
        _proving(run),
        Section("Rules and configuration", f"{', '.join(run.loaded) or 'none were found'}."),
        _gates(run),
        Section("If you run it", items=[Item("", t) for t in _terms(run)], weight=9),
        Section("Run", run.id),
    )
    pointer = Item(f"{report.run_dir}/run.json", "Full record:")
    return Outline(headline, tone, tuple(summary), sections, report.steps, pointer)


def omissions(report: Report) -> list[Section]:
    """List what reviewers do not see, which a result repeats."""
    result, coverage = report.result, report.result.coverage
    secrets = [
        Item(
            f"{secret.path}:{secret.line}",
            f"{secret.rule}, fingerprint {secret.fingerprint}"
            + (", added by this change" if secret.added else "")
            + (f" in commit {secret.commit[:8]}" if secret.commit else ""),
        )
        for secret in sorted(result.secrets, key=lambda secret: not secret.added)
    ]
    clearing = "To clear a false alarm: `review-wave allow-secret FINGERPRINT`" if secrets else ""
    unreadable = [Item(path) for path in report.run.unreadable]
    escapes = r"These hold bytes that are not UTF-8, which reviewers see as \xNN."
    hidden = [Item(path, count(lines, "changed line")) for path, lines in coverage.hidden.items()]
    masks = "Reviewers see no secret, random-looking value or notebook output." if hidden else ""
    return [
        Section("Not reviewed", items=[Item(o.path, o.reason) for o in coverage.unreviewed]),
        Section("Skipped", items=[Item(o.path, o.reason) for o in coverage.skipped]),
        Section("Unreadable bytes", escapes if unreadable else "", unreadable),
        Section("Masked lines", masks, hidden),
        Section("Masked secrets", clearing, secrets),
    ]


def history(run: Run) -> Iterator[str]:
    """Say what a run takes from earlier ones."""
    if not (earlier := run.earlier):
        return
    if earlier.carried and run.waves:
        yield f"This second look covers the edits since run {earlier.run}."
    elif run.only_checks:
        yield f"Run {earlier.run} reviewed the same code, so this one only checks its findings."
    elif earlier.carried:
        yield f"Run {earlier.run} reviewed the same code, so no model was called."
    if run.waves and (still_open := sum(f.is_open for f in shown(earlier.places, run.id))):
        yield f"It looks again at {count(still_open, 'earlier finding')}."
    if earlier.waiting:
        yield f"Outside this change, the branch has {count(earlier.waiting, 'open finding')}."


def _tokens(number: int) -> str:
    """Two significant figures are all that the estimate deserves."""
    return count(int(float(f"{number:.2g}")), "token")


def _files(run: Run, brief: bool) -> Section:
    sizes = {file.path: file.size for file in run.files}
    paths = sorted(
        {p for wave in run.waves for p in wave.files}, key=lambda p: (-sizes.get(p, 0), p)
    )
    items = [Item(path, size(sizes[path]) if path in sizes else "") for path in paths]
    lead = count(len(paths), "file") + (", largest first" if paths[1:] else "")
    section = Section("To review", lead, items, weight=2)
    if not paths:
        return Section(section.title)
    return section.first(10) if brief else section


def _wave(wave: Wave, report: Report) -> Iterator[Item]:
    name = wording.wave(wave.number, report).capitalize()
    about = f"{name}, {count(len(wave.files), 'file')}, " if name else ""
    yield Item("", f"{about}{wave.risk} risk".capitalize() + f": {wave.risk_reason}")
    for reviewer in wave.reviewers:
        yield Item(reviewer.role, f"{reviewer.reason}; {_model(reviewer)}")
    for role, reason in wave.cards.items():
        yield Item("", f"It also gets the card of {role}: {reason}")
    if wave.left_out:
        yield Item("", f"Called for but left out: {', '.join(wave.left_out)}")


def _model(reviewer: PlannedReviewer) -> str:
    if not reviewer.model:
        return "no model is chosen"
    why = f" ({reviewer.model_reason})" if reviewer.model_reason else ""
    return f"{wording.host(reviewer.host)} {reviewer.model}{why}, {reviewer.effort} effort"


def _allotments(run: Run) -> Iterator[Section]:
    def item(each: Allotment) -> Item:
        where = f"wave {each.wave}" if each.wave else "each wave"
        return Item(
            f"{wording.host(each.host)} {each.model}",
            f"{each.effort} effort; is sent at most {size(each.context_bytes)}, and "
            f"may read {size(each.look_bytes)} more" + f", for {where}" * (len(run.waves) > 1),
        )

    for stage in dict.fromkeys(each.stage for each in run.allotments):
        own = run.allotted(stage)
        yield Section(stage.title(), own[0].purpose, list(map(item, own)), weight=2)


def proving(toolchain: Toolchain) -> Iterator[str]:
    """Say what --prove allows."""
    yield (
        "To reproduce findings, the change's code will run in a sandbox, on a scratch copy and "
        f"with no network. A checker may try {count(toolchain.commands, 'script')} of up to "
        f"{toolchain.seconds} s, and is sent what they print."
    )
    if folders := ", ".join((*toolchain.dependencies, *toolchain.readable)):
        lent = f" Those that are not here come from {toolchain.lender}." * bool(toolchain.lender)
        yield f"Beside the system's folders, a script may read {folders}.{lent}"
    if toolchain.programs:
        yield f"It can run {', '.join(toolchain.programs)}, and can install nothing."


def _proving(run: Run) -> Section:
    said = list(proving(run.toolchain)) if run.toolchain else []
    if said and (again := len(list(to_rerun(run)))):
        said.append(f"It runs {count(again, 'stored script')} again, which calls no model.")
    return Section("Proving", items=[Item("", text) for text in said], weight=9)


def _gates(run: Run) -> Section:
    if not run.gates_requested:
        unasked = f"Not requested, so these will not run: {', '.join(run.gates)}."
        return Section("Gates", unasked if run.gates else "")
    lead = "These will run the change's code on this machine:" if run.gates else "None configured."
    items = [Item(name, f"`{command}`") for name, command in run.gates.items()]
    return Section("Gates", lead, items, weight=4)


def _terms(run: Run) -> Iterator[str]:
    hosts = [reviewer.host for reviewer in run.reviewers if reviewer.model]
    if hosts or run.only_checks:
        for host in dict.fromkeys((*hosts, *(each.host for each in run.allotments))):
            yield f"It calls {wording.host(host)}, {wording.paid_for(run.payers.get(host))}."
        yield "Reviewers may read other files of the repository; what they read is sent too."
        yield "A dropped connection may be retried. A failed review needs your approval again."
    else:
        yield "This command sends nothing to a model."
    if run.without_default:
        yield f"{wording.host(DEFAULT)} is not available: {run.without_default}"
    if run.without_default and hosts:
        yield (
            f"{wording.host(hosts[0])} is proposed in its place, so the code would go to its "
            f"provider. --yes approves that only with `--host {hosts[0]}`, or "
            f'`host = "{hosts[0]}"` in your configuration.'
        )
    if len(hosts) < len(run.reviewers):
        yield "A reviewer without a model needs a subagent, or the calling agent."
