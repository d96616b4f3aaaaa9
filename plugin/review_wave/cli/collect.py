"""collect_diff.py: the diff and the snapshot for a plan that is made by hand."""

import json
import tempfile
from collections.abc import Iterable
from pathlib import Path

import click

from review_wave import files, records
from review_wave.change import Rules, read_change
from review_wave.change.scope import snapshot_scope
from review_wave.errors import BadInput
from review_wave.git.freeze import Frozen, freeze
from review_wave.git.process import spelled
from review_wave.git.repository import Repository
from review_wave.git.target import Target
from review_wave.records.run import Omission
from review_wave.text import count, one_line


@click.command("collect_diff.py")
@click.option(
    "--scope",
    type=click.Choice(["working-tree", "path", "commit"]),
    help="What to diff: all uncommitted work (the default), that of one path, or one commit.",
)
@click.option("--target", help="The path or commit. With --snapshot, a commit to read files from.")
@click.option("--snapshot", is_flag=True, help="Write a snapshot of --scope-path, not a diff.")
@click.option(
    "--scope-path",
    "scope_paths",
    multiple=True,
    metavar="PATH",
    help="A file or folder for the snapshot. A reviewer wave accepts files only.",
)
@click.option(
    "--repository",
    type=click.Path(path_type=Path),
    default=".",
    help="The repository; paths start here. Default: the current directory.",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    required=True,
    help="The folder for diff.patch, files.txt and coverage.json, or the snapshot's file.",
)
@click.argument("more_paths", nargs=-1, metavar="[PATH]...")
def command(
    scope: str | None,
    target: str | None,
    snapshot: bool,
    scope_paths: tuple[str, ...],
    repository: Path,
    out: Path,
    more_paths: tuple[str, ...],
) -> None:
    """Write a diff or a line-numbered snapshot, with secrets masked.

    \b
    collect_diff.py --scope working-tree --out RUN
    collect_diff.py --snapshot --scope-path a.py b.py --out RUN/source.txt
    """
    paths = [*scope_paths, *more_paths]
    if snapshot != bool(paths) or (snapshot and scope):
        raise click.UsageError("--snapshot and --scope-path go together, and without --scope.")
    if not snapshot and scope != "commit" and (scope == "path") != (target is not None):
        raise click.UsageError("--scope path needs --target, and --scope working-tree takes none.")
    if out.exists() and out.is_dir() == snapshot:
        wanted = "a file" if snapshot else "a folder"
        raise BadInput("out-invalid", f"--out: {one_line(str(out))} must be {wanted}.")
    what = Target("uncommitted")
    if scope == "path":
        paths = [target or ""]
    elif scope == "commit" or target is not None:
        what = Target("commit", "HEAD" if target is None else target)
    with tempfile.TemporaryDirectory(prefix="review-wave-") as objects:
        frozen = freeze(Repository.discover(repository), what, paths, Path(objects))
        (_write_snapshot if snapshot else _write_diff)(frozen, out)


def _write_snapshot(frozen: Frozen, out: Path) -> None:
    data, withheld = snapshot_scope(frozen)
    files.write(out, data)
    _name("left out", withheld)
    click.echo(f"Wrote {one_line(str(out))}.")


def _write_diff(frozen: Frozen, out: Path) -> None:
    change = read_change(frozen, Rules())
    paths = [file.path for file in change.files]
    coverage = {
        "reviewed": paths,
        "skipped": records.plain(change.skipped),
        "unreviewed": records.plain(change.unreviewed),
    }
    files.write(out / "diff.patch", *(file.patch for file in change.files))
    files.write(out / "files.txt", *(f"{spelled(path)}\n".encode() for path in paths))
    files.write(out / "coverage.json", json.dumps(coverage, indent=1).encode(), b"\n")
    _name("skipped", change.skipped)
    _name("unreviewed", change.unreviewed)
    _name("masked", (Omission(path=f"{s.path}:{s.line}", reason=s.rule) for s in change.secrets))
    click.echo(f"Wrote {one_line(str(out))}: {count(len(paths), 'file')} of {frozen.label}.")


def _name(fate: str, items: Iterable[Omission]) -> None:
    for item in items:
        click.echo(one_line(f"{fate}: {item.path}: {item.reason}"), err=True)
