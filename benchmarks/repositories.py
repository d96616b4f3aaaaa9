"""The free steps on small and large repositories, against git and against themselves."""

import json
import re
import shutil
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from pathlib import Path

from review_wave.git.objects import Trees
from review_wave.hosts.base import Budget
from review_wave.report import FORMATS, render
from review_wave.result.assemble import assemble
from review_wave.result.stored_run import read_stored_run
from review_wave.wave.look import Look
from review_wave.wave.view import View
from review_wave.workflow.status import report_of
from support.provider import Reply, Request, finding, review
from timing import race, row
from workbench import LAUNCHER, Workbench

UNLIMITED = "--ceiling=1000MB"


def large_repository(bench: Workbench) -> Iterator[str]:
    repo = bench.repository("large", 50_000, 2_000, largest=8_000)
    ours = partial(bench.run, LAUNCHER, "prepare", UNLIMITED, cwd=repo.path)

    def theirs() -> None:
        bench.run("git", "status", cwd=repo.path)
        bench.run("git", "diff", cwd=repo.path)

    took, bare = race(ours, theirs, rounds=5)
    yield row("`prepare`, 2,000 of 50,000 files", took, "`git status`, `git diff`", bare, 5)
    yield from _tools(bench, repo.path, "50,000 files")
    shutil.rmtree(repo.path)
    yield from _tools(bench, bench.repository("small", 300, 10).path, "300 files")


def _tools(bench: Workbench, root: Path, extent: str) -> Iterator[str]:
    report = json.loads(bench.run(LAUNCHER, "prepare", UNLIMITED, "--format=json", cwd=root))
    old, new = report["target"]["old_tree"], report["target"]["new_tree"]
    trees = Trees(root / ".git", Path(report["run_dir"], "objects"), old, new)
    tools, paths = (
        Look(view := View(trees, ()), Budget(calls=10**6, bytes=10**12)),
        trees.git.run("ls-tree", "-r", "--name-only", new),
    )
    # Each read is of a file not read before, so nothing comes from a cache.
    unread = cycle(bench.chance.sample(paths.decode().splitlines(), 200))

    def ask(tool: str, **arguments: str) -> None:
        assert tools.answer({tool: [arguments]}).success

    took, bare = race(
        lambda: ask("read", path=next(unread)),
        lambda: trees.git.run("cat-file", "blob", f"{new}:{next(unread)}"),
        rounds=40,
    )
    yield row(f"`read`, {extent}", took, "`git cat-file`", bare, 1.5)
    for kind, pattern in (("many hits", "def __init__"), ("no hit", "no_such_name")):
        grep = partial(trees.git.run, "grep", "-nE", pattern, new, ok=(0, 1))
        took, bare = race(partial(ask, "search", pattern=pattern), grep, rounds=5)
        yield row(f"`search`, {kind}, {extent}", took, "`git grep`", bare, 1.5)
    view.close()


def scaling(bench: Workbench) -> Iterator[str]:
    bench.provider.script = _one_finding_in_each_file
    usual, large = (_steps(bench, changed) for changed in (30, 300))
    for name in usual:
        more, less = race(large[name][0], usual[name][0], rounds=7)
        yield row(f"{name}, 300 files", more, "30 files", less, 12)
        yield row(f"{name}, its memory", large[name][1](), "30 files", usual[name][1](), 12, "MB")


def _steps(bench: Workbench, changed: int) -> dict[str, tuple[Callable, Callable[[], float]]]:
    """Each step, and how to find its memory. Those timed in this process have no start-up."""
    root = bench.repository(f"scale-{changed}", changed * 10, changed, largest=8_000).path
    printed = bench.run(LAUNCHER, "review", "-y", UNLIMITED, "--format=json", cwd=root, ok=(1,))
    folder = Path(json.loads(printed)["run_dir"])
    commands = {"`prepare`": ("prepare", "--full", UNLIMITED), "`verify`": ("verify", folder)}
    report = report_of(folder)
    calls = {"Reconciliation": partial(assemble, read_stored_run(folder))}
    calls |= {f"The {form} report": partial(render, report, form) for form in FORMATS}
    return {
        name: tuple(partial(how, LAUNCHER, *words, cwd=root) for how in (bench.run, bench.peak_mb))
        for name, words in commands.items()
    } | {name: (call, partial(_allocated_mb, call)) for name, call in calls.items()}


def _one_finding_in_each_file(request: Request) -> Reply:
    firsts = re.findall(r"(?m)^=== (\S+).*\n(?:-.*\n)*\+?(\d+)\| (.*)", request.context)
    assert firsts, "no file was recognised in the context"
    why = f"Why: a scripted finding from {request.role}, to have something to merge and show."
    found = [finding("scripted", f"{path}:{number}: {line}", why) for path, number, line in firsts]
    return review(request, 3, found)


def _allocated_mb(call: Callable[[], object]) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6
