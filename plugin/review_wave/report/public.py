"""Taking this machine's paths out of a report that will be shared."""

import re
from pathlib import Path

from review_wave.records.result import Report
from review_wave.records.review import Finding


def without_local_paths(report: Report) -> Report:
    """`run_dir` and `next_step` keep theirs, and the format decides whether to show them."""
    run, result = report.run, report.result
    folders = {
        str(Path.home()): "~",
        run.git_dir: ".git",
        run.repository: ".",
        report.run_dir: "RUN",
    }
    known = sorted(
        (folder for folder in folders if folder and folder != "/"), key=len, reverse=True
    )
    prefix = rf"(?<![\w.~-])(?:{'|'.join(map(re.escape, known))})(?![\w-])"

    def prose(text: str) -> str:
        """A reviewer's `/api/users` is not a local path, so only known folders go."""
        return re.sub(prefix, lambda found: folders[found[0]], text) if "/" in text else text

    def message(text: str) -> str:
        """In the program's own messages, any absolute path is local."""
        return re.sub(r"(?<![^\s'\"`(=])(?:/[^\s/]+)+(?=/[^\s/])", "...", prose(text))

    def finding(whole: Finding) -> Finding:
        return whole.replace(
            signature=prose(whole.signature),
            path=whole.path and prose(whole.path),
            evidence=tuple(map(prose, whole.evidence)),
            decision=whole.decision and whole.decision.replace(why=prose(whole.decision.why)),
        )

    unreviewed = tuple(o.replace(reason=message(o.reason)) for o in result.coverage.unreviewed)
    result = result.replace(
        gaps=tuple(map(message, result.gaps)),
        limits=tuple(map(message, result.limits)),
        target=result.target.replace(
            label=prose(result.target.label), paths=tuple(map(prose, result.target.paths))
        ),
        coverage=result.coverage.replace(unreviewed=unreviewed),
        findings=tuple(map(finding, result.findings)),
        not_accepted=tuple(map(finding, result.not_accepted)),
        primary_review=result.primary_review and prose(result.primary_review),
        reviewers=tuple(
            each.replace(rationale=each.rationale and prose(each.rationale))
            for each in result.reviewers
        ),
        gates=tuple(
            gate.replace(
                command=prose(gate.command),
                detail=message(gate.detail),
                log_path=gate.log_path and message(gate.log_path),
            )
            for gate in result.gates
        ),
        stops=tuple(
            stop.replace(
                cause=message(stop.cause),
                next_step=message(stop.next_step),
                evidence_path=stop.evidence_path and message(stop.evidence_path),
            )
            for stop in result.stops
        ),
    )
    run = run.replace(
        without_codex=run.without_codex and message(run.without_codex),
        gates={name: prose(command) for name, command in run.gates.items()},
    )
    return report.replace(run=run, result=result)
