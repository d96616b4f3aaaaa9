"""The outline on which a user approves a paid run."""

from review_wave.records.result import Report
from review_wave.records.run import PlannedReviewer, Run, Wave
from review_wave.report import wording
from review_wave.report.outline import Item, Outline, Section, present
from review_wave.text import count, size


def outline(report: Report) -> Outline:
    run, result = report.run, report.result
    seats = [seat for wave in run.waves for seat in wave.seats]
    team = f"{count(len(seats), 'reviewer')} in {count(len(run.waves), 'wave')}"
    summary = [f"Target: {wording.target(result)}", f"Run {run.id}: {team}."]
    if report.moved_on:
        summary.append(wording.MOVED_ON)
    planned = [Item(path) for wave in run.waves for path in wave.files]
    sections = present(
        Section("To review", count(len(planned), "file"), planned),
        *omissions(report),
        Section("Carried", items=_carried(run)),
        Section("Reviewers", items=[i for wave in run.waves for i in _wave(wave)], weight=2),
        _sent(run, [seat for seat in seats if seat.model]),
        _gates(run),
        Section("If you run it", items=_terms(run, seats), weight=9),
    )
    pointer = Item(f"{report.run_dir}/run.json", "Full record:")
    return Outline(*wording.headline(result), tuple(summary), sections, report.next_step, pointer)


def omissions(report: Report) -> list[Section]:
    """What reviewers do not see, which a result repeats."""
    result = report.result
    secrets = [
        Item(
            f"{secret.path}:{secret.line}",
            f"{secret.rule}, fingerprint {secret.fingerprint}"
            + (", added by this change" if secret.added else ""),
        )
        for secret in result.secrets
    ]
    clearing = "To clear a false alarm: `review-wave allow-secret FINGERPRINT`" if secrets else ""
    return [
        Section(
            "Not reviewed",
            items=[Item(each.path, each.reason) for each in result.coverage.unreviewed],
        ),
        Section(
            "Skipped", items=[Item(each.path, each.reason) for each in result.coverage.skipped]
        ),
        Section("Masked secrets", clearing, secrets),
    ]


def _carried(run: Run) -> list[Item]:
    if not run.earlier:
        return []
    still_open = sum(finding.is_open for finding in run.earlier.findings)
    return [
        Item("", f"Second look after run {run.earlier.run}: {count(still_open, 'open finding')}."),
        *(
            Item(path, f"unchanged since its review in run {wave.run}")
            for wave in run.earlier.carried
            for path in wave.files
        ),
    ]


def _wave(wave: Wave) -> list[Item]:
    about = f"Wave {wave.number}, {count(len(wave.files), 'file')}, {wave.risk} risk"
    items = [Item("", f"{about}: {wave.risk_reason}")]
    for seat in wave.seats:
        engine = f"{seat.model}, {seat.effort} effort" if seat.model else "not through Codex"
        items.append(Item(seat.role, f"{engine}; {seat.reason}"))
    if wave.left_out:
        items.append(Item("", f"Called for but left out: {', '.join(wave.left_out)}"))
    return items


def _sent(run: Run, paid: list[PlannedReviewer]) -> Section:
    if not paid:
        return Section("To send", "Nothing goes to Codex.")
    planned = {path for wave in run.waves for path in wave.files}
    largest = sorted((file for file in run.files if file.path in planned), key=lambda f: -f.size)
    total = sum(seat.context_bytes for seat in paid)
    lead = f"{size(total)} across {count(len(paid), 'reviewer')}. Largest files:"
    return Section("To send", lead, [Item(f.path, size(f.size)) for f in largest[:3]], weight=3)


def _gates(run: Run) -> Section:
    if not run.gates_requested:
        unasked = f"Not requested, so these will not run: {', '.join(run.gates)}."
        return Section("Gates", unasked if run.gates else "")
    lead = "These will run the change's code on this machine:" if run.gates else "None configured."
    items = [Item(name, f"`{command}`") for name, command in run.gates.items()]
    return Section("Gates", lead, items, weight=4)


def _terms(run: Run, seats: list[PlannedReviewer]) -> list[Item]:
    terms = []
    if any(seat.model for seat in seats):
        terms += [
            "It calls Codex under your own Codex login and quota.",
            (
                "Reviewers may read other repository files through read-only tools; what they read "
                "is sent too."
            ),
        ]
    if run.without_codex:
        terms.append(f"Codex is not available: {run.without_codex}")
    if not all(seat.model for seat in seats):
        terms.append(
            "A reviewer without a Codex model needs a Claude subagent or the parent agent."
        )
    terms += ["Files are written to the run's folder, named below.", "Nothing is retried."]
    return [Item("", term) for term in terms]
