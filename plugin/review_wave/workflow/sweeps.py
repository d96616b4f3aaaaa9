"""The sweep stage. Each sweep is a further wave, whose plan is frozen when its turn comes."""

from collections.abc import Iterator
from pathlib import Path

from review_wave import files, records
from review_wave.config import project_config
from review_wave.hosts.base import Model
from review_wave.plan import context
from review_wave.plan.capacity import TOOL_CALLS
from review_wave.plan.cards import installed_card, project_card
from review_wave.plan.draft import Draft, DraftReviewer
from review_wave.plan.routing import Routing
from review_wave.plan.writing import write_wave
from review_wave.records.run import Allotment, Run, Wave
from review_wave.result.stored_run import SWEEP, read_stored_run
from review_wave.result.sweeps import gain, sweeps_due
from review_wave.text import count
from review_wave.wave.admission import admit
from review_wave.workflow.conclude import withdraw
from review_wave.workflow.frozen_code import require_trees
from review_wave.workflow.stages import Job, Stage, Work
from review_wave.workflow.waves import paying


def _allot(run: Run) -> Iterator[Allotment]:
    for wave in run.waves:
        if wave.sweeps and (lead := wave.reviewers[0]).model:
            said = f"If {wave.sweep_after} findings are medium or worse, " * bool(wave.sweep_after)
            said += f"{wave.sweeps[0]} is told what was found, and looks for more."
            if then := ", then ".join(wave.sweeps[1:]):
                said += f" While each adds a medium finding or worse, so does {then}."
            yield Allotment(
                stage="sweep",
                purpose=said,
                wave=wave.number,
                host=lead.host,
                model=lead.model,
                effort=lead.effort,
                window=lead.window,
                context_bytes=lead.context_bytes + context.SWEEP_BYTES,
                look_calls=TOOL_CALLS,
                look_bytes=wave.look_bytes,
            )


def _sweeping(work: Work) -> Iterator[list[Job]]:
    while work.stored.run.allotted("sweep") and (result := work.result).status != "failed":
        if not (due := list(sweeps_due(work.stored.run, result.reviewers, result.findings))):
            return
        first = len(work.stored.run.waves) + 1
        sweeps = [_freeze(work, number, *each) for number, each in enumerate(due, first)]
        work.stored, work.concluded = read_stored_run(work.stored.folder, work.stored.run), None
        for wave in work.stored.waves[first - 1 :]:
            assert wave.frozen
            admit(wave.frozen, None)
        yield paying(work)
        result = work.result
        for sweep in sweeps if result.status != "failed" else ():
            added, grave = gain(sweep, result.reviewers, result.findings)
            said = f"{count(added, 'finding')}, {grave} medium or worse"
            work.watch(0, f"{sweep.reviewers[0].role} added {said}", "done", 0, 0)


def _freeze(work: Work, number: int, wave: Wave, role: str) -> Wave:
    """Plan a sweep with the model of a wave's first reviewer, and the text that it was sent."""
    folder, run = work.stored.folder, work.stored.run
    trees, frozen = require_trees(folder, run), work.stored.waves[wave.number - 1].frozen
    assert frozen
    receipt = (lead := frozen.contexts[0]).node.capacity_receipt
    assert receipt
    if own := project_config(trees).cards.get(role):
        card = project_card(role, own.card, trees.read("old", [own.card]).get(own.card))
    else:
        card = installed_card(role)
    windows = receipt.default_context_window, receipt.supported_capacity_tokens
    known = [f for f in work.result.findings if f.disposition != "verified-fixed"]
    known.sort(key=lambda finding: finding.path not in wave.files)
    shared = lead.data[wave.shared_from :]
    reviewer = DraftReviewer(
        card=card,
        reason=f"a sweep of wave {wave.number}",
        model=Model(lead.node.model, *windows, receipt.effective_window_percent),
        effort=lead.node.reasoning_effort,
        model_reason="",
        context=[card.data, *context.sweep(role, known, len(wave.sweeps) == 1), shared],
        sent=lead.sent,
    )
    draft = Draft(
        files=dict.fromkeys(wave.files, 0),
        routing=Routing(wave.risk, wave.risk_reason, {role: reviewer.reason}),
        diff=frozen.diff,
        source=frozen.source,
        look_bytes=wave.look_bytes,
        reviewers=(reviewer,),
        assigned=(),
        host=frozen.host,
    )
    sweep = write_wave(folder, number, draft, Path(frozen.plan.cwd), trees, run.cleared_secrets)
    withdraw(folder)
    files.write(folder / sweep.folder / SWEEP, records.dump(sweep.replace(sweep_of=wave.number)))
    return sweep


SWEEPS = Stage(_sweeping, _allot)
