"""Measures review-wave beside its baselines, and prints a Markdown table. See benchmarks/run."""

import os
import platform
import sysconfig
import tempfile
from pathlib import Path

import click

import native
import repositories
import waves
from review_wave import digest
from support.provider import Provider
from timing import HEADER
from workbench import Workbench

GROUPS = {
    "reviews": waves.reviews,
    "request": waves.request_bytes,
    "second-look": waves.second_look,
    "largest-wave": waves.largest_wave,
    "plan-review": waves.plan_review,
    "large-repository": repositories.large_repository,
    "scaling": repositories.scaling,
    "launcher": native.launcher,
    "native": native.digests,
}


@click.command()
@click.argument("groups", nargs=-1, type=click.Choice(list(GROUPS)))
@click.option("--seed", default=0, help="Chooses the files and the edits.")
@click.option(
    "--source",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=sysconfig.get_path("stdlib"),
    help="A source tree to take files from.  [default: Python's standard library]",
)
def main(groups: tuple[str, ...], seed: int, source: Path) -> None:
    """Run the named groups, or all. The model is a script that answers at once."""
    with tempfile.TemporaryDirectory() as folder, Provider() as provider:
        bench = Workbench(Path(folder).resolve(), provider, source, seed)
        versions = (
            bench.run(p, "--version", cwd=bench.folder) for p in ("git", bench.machine.codex)
        )
        click.echo(
            f"{os.cpu_count()} cores, Python {platform.python_version()}, {digest.backend()}"
        )
        click.echo(", ".join(version.decode().strip() for version in versions) + f"\n\n{HEADER}")
        for name in groups or GROUPS:
            for line in GROUPS[name](bench):
                click.echo(line)


if __name__ == "__main__":
    main(prog_name="benchmarks/run")
