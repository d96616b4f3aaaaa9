"""The steps that `--prove` adds to a review."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from review_wave import files, hosts, records, store
from review_wave.errors import BadInput
from review_wave.processes import Interruption
from review_wave.prove.prover import Prover
from review_wave.prove.toolchain import toolchain_for
from review_wave.records.checks import Reruns
from review_wave.records.run import Run, Toolchain
from review_wave.records.settings import UserConfig
from review_wave.result.proofs import lacks_proof, to_rerun
from review_wave.wave.tasks import Watcher
from review_wave.workflow.checks import lent_checkers
from review_wave.workflow.frozen_code import require_trees


def require_checked(prove: bool, no_check: bool) -> None:
    if prove and no_check:
        message = "--prove needs the checker, which --no-check turns off."
        raise BadInput("prove-needs-check", message, "Give only one of them.")


def with_proving(folder: Path, run: Run, user: UserConfig, codex: str | None) -> Run:
    """Add to a planned run what its scripts may use. Raises Stopped if they could not run."""
    if not run.waves and (any(to_rerun(run)) or any(lacks_proof(f, run) for f in run.inherited)):
        run = run.replace(checkers=lent_checkers(r for w in run.carried for r in w.reviewers))
    if not run.waves and not run.checkers:
        return run
    toolchain = toolchain_of(folder, run, user)
    prover_for(folder, run, toolchain, codex)
    return run.replace(prove=True, toolchain=toolchain)


def toolchain_of(folder: Path, run: Run, user: UserConfig) -> Toolchain:
    return toolchain_for(Path(run.repository), require_trees(folder, run), user)


def prover_for(
    folder: Path, run: Run, toolchain: Toolchain | None, codex: str | None
) -> Prover | None:
    """Test the sandbox, which is free. Raises Stopped unless it holds."""
    if toolchain is None:
        return None
    return Prover(hosts.sandbox(codex), run, require_trees(folder, run), toolchain)


def working(prover: Prover | None, interruption: Interruption) -> AbstractContextManager[None]:
    return prover.working(interruption) if prover else nullcontext()


def rerun_scripts(folder: Path, run: Run, prover: Prover, watch: Watcher) -> None:
    """Run the stored scripts of earlier findings on the new tree. The caller holds the lock."""
    proofs = {}
    for id_, proof in to_rerun(run):
        watch(0, f"script {id_}", "running", 0, 0)
        proofs[id_] = prover.rerun(proof)
        watch(0, f"script {id_}", "done" if proofs[id_].state == "passes" else "failed", 0, 0)
    if proofs:
        files.write(folder / store.RERUNS, records.dump(Reruns(proofs=proofs)))
