"""Counting repeated failures, so that the same paid mistake is not made again and again."""

import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from glob import iglob
from pathlib import Path

from review_wave import files, limits, records, store
from review_wave.errors import BadInput, Stopped
from review_wave.records.evidence import Evidence

# Limits reset and outages end, so a failure counts for this long.
_MEMORY_SECONDS = 24 * 60 * 60


def earlier_failures(folder: Path) -> dict[str, list[Evidence]]:
    """The recent failed attempts in a run and the runs beside it, by the digest of their input.

    A wave that was planned by hand has only its own folder.
    """
    since, paths = time.time() - _MEMORY_SECONDS, list(folder.rglob(store.EVIDENCE))
    oldest = store.stamp(since)
    for run in store.all_folders(folder.parent) if (folder / store.RUN).exists() else ():
        if run.name > oldest and run != folder:
            paths += (run / name for name in iglob(f"waves/*/*/{store.EVIDENCE}", root_dir=run))
    found: dict[str, list[Evidence]] = {}
    for path in paths:
        with suppress(BadInput, OSError):
            if b'"failure_code"' in (data := files.read(path, limits.METADATA)):
                evidence = records.load(Evidence, data, str(path))
                # A file's own time changes when it is copied, so it is the last resort.
                began_at_ms = evidence.began_at_ms or path.stat().st_mtime * 1000
                if evidence.status == "failed" and began_at_ms > since * 1000:
                    found.setdefault(evidence.review_input_sha256, []).append(evidence)
    return found


def require_may_retry(failures: Iterable[Evidence], cause: str | None) -> None:
    """A failure that cost nothing, or that the user caused by stopping, blocks no attempt."""
    paid = Counter(
        failure.failure_code
        for failure in failures
        if failure.turn_dispatch and failure.turn_dispatch.attempted
        if failure.failure_code not in ("interrupted", "provider-unknown-model")
    )
    for code, times in paid.most_common(1):
        message = f"This change has failed {times} times within a day, each with {code}."
        if times > 2:
            step = "Change it, choose another --host, or wait a day."
            raise Stopped("recurrence-stop", message, step)
        if times == 2 and not (cause or "").strip():
            step = "Find the cause, and state it with --cause TEXT to try once more."
            raise Stopped("recurrence-needs-cause", message, step)
