"""What `--prove` adds to a run: a tested sandbox, and a stage that runs earlier scripts again."""

from collections.abc import Iterator
from pathlib import Path

from review_wave import hosts, records, store
from review_wave.errors import BadInput
from review_wave.prove.prover import Prover
from review_wave.prove.toolchain import toolchain_for
from review_wave.records.checks import Reruns
from review_wave.records.run import Run, Toolchain
from review_wave.result.checks import to_rerun
from review_wave.workflow.access import Access
from review_wave.workflow.frozen_code import require_trees
from review_wave.workflow.stages import Job, Stage, Work


def require_checked(prove: bool, no_check: bool) -> None:
    if prove and no_check:
        message = "--prove needs the checker, which --no-check turns off."
        raise BadInput("prove-needs-check", message, "Give only one of them.")


def toolchain_of(folder: Path, run: Run, access: Access) -> Toolchain:
    return toolchain_for(Path(run.repository), require_trees(folder, run), access.user)


def prover_for(
    folder: Path, run: Run, toolchain: Toolchain | None, access: Access
) -> Prover | None:
    """Test the sandbox, which is free. Raises Stopped unless it holds."""
    if toolchain is None:
        return None
    return Prover(hosts.sandbox(access.program), run, require_trees(folder, run), toolchain)


def _rerunning(work: Work) -> Iterator[list[Job]]:
    if not (prover := work.prover) or not (owed := dict(to_rerun(work.stored.run))):
        return

    def job() -> dict[Path, bytes]:
        for id_, proof in owed.items():
            work.watch(0, f"script {id_}", "running", 0, 0)
            owed[id_] = prover.rerun(proof)
            work.watch(
                0, f"script {id_}", "done" if owed[id_].state == "passes" else "failed", 0, 0
            )
        return {work.stored.folder / store.RERUNS: records.dump(Reruns(proofs=owed))}

    yield [job]


SCRIPTS = Stage(_rerunning)
