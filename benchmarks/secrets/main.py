"""Counts the made-up secrets that are masked, and the masks in real files and commits."""

import argparse
import re
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from samples import samples

from review_wave.change import Rules
from review_wave.change.read import read_change
from review_wave.git.freeze import Frozen
from review_wave.git.objects import Trees, is_lock_file
from review_wave.secrets import screen, sensitive_name, unmasked_parts, with_stand_ins

TESTS = re.compile(
    r"(?i)(?:^|[/_.-])(?:tests?|specs?|testdata|fixtures?|e2e)(?:[/_.-]|$)|(?-i:Tests?)[/.]"
)


def is_masked(text, value):
    """Whether no eight characters of the value are left."""
    shown = b" ".join(unmasked_parts(with_stand_ins(screen(text.encode()).data))).decode()
    return not any(value[at : at + 8] in shown for at in range(len(value) - 7))


def text_files(repository):
    git = ["git", "-C", repository]
    rows = subprocess.check_output([*git, "ls-tree", "-rz", "HEAD"]).split(b"\0")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*git, "cat-file", "--batch"], **pipes) as reader:
        for entry, path in (row.split(b"\t", 1) for row in rows if row.startswith(b"100")):
            reader.stdin.write(entry.split()[2] + b"\n")
            reader.stdin.flush()
            size = reader.stdout.readline().split()[-1]
            if size != b"missing" and b"\0" not in (data := reader.stdout.read(int(size) + 1)):
                yield path.decode(errors="replace"), data


def report_samples(seed, verbose):
    made, caught = Counter(), Counter()
    for group, text, value in samples(seed):
        made[group] += 1
        caught[group] += (is_caught := is_masked(text, value))
        if verbose and not is_caught:
            print("  missed:", repr(text))
    for group, count in made.items():
        print(f"{group}: {caught[group]} of {count}")
    print(f"All: {caught.total()} of {made.total()} ({caught.total() / made.total():.1%})")


def report_repository(repository, verbose):
    files = dict(text_files(repository))
    start = time.process_time()
    found = {path: screen(data).secrets for path, data in files.items()}
    seconds = time.process_time() - start
    sent = [path for path in files if not TESTS.search(path) and not sensitive_name(path)]
    marked = [path for path in sent if found[path]]
    megabytes = sum(map(len, files.values())) / 1e6
    print(f"{repository}: masks in {len(marked)} of {len(sent)} files outside tests;", end=" ")
    print(f"{megabytes:.1f} MB in {seconds:.2f} s of CPU time")
    for path in marked if verbose else ():
        for rule, line, _ in found[path][:3]:
            print(f"  {path}:{line} {rule}", files[path].split(b"\n")[line - 1].strip()[:130])


def report_commits(repository, number, verbose):
    """Count the changed lines that reviewers would see masked, in the latest commits."""

    def git(*arguments):
        return subprocess.check_output(["git", "-C", repository, *arguments], text=True).split("\n")

    git_dir, total = Path(git("rev-parse", "--absolute-git-dir")[0]), Counter()
    latest = ("--parents", "--min-parents=1", "--no-merges", f"-{number}", "HEAD")
    for row in git("rev-list", *latest)[:-1]:
        new, old = row.split()
        with tempfile.TemporaryDirectory() as objects:
            change = read_change(Frozen(Trees(git_dir, Path(objects), old, new)), Rules())
        files = [file for file in change.files if not is_lock_file(file.path)]
        hidden = sum(file.hidden for file in files)
        total.update(commits=1, touched=bool(hidden), hidden=hidden)
        total.update(lines=sum(file.added + file.removed for file in files))
        for file in files if verbose else ():
            for line in re.findall(rb"(?m)^[-+].*\[masked .*", file.patch)[:3]:
                print(f"  {new[:8]} {file.path} ({file.hidden})", line[:160])
    said = "{hidden} of {lines} changed lines masked, in {touched} of {commits} commits"
    print(f"{repository}:", said.format_map(total))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="*", metavar="REPOSITORY")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--commits", type=int, help="read this many commits instead of all files")
    parser.add_argument("--verbose", action="store_true", help="show each miss and each mask")
    options = parser.parse_args()
    report_samples(options.seed, options.verbose)
    for repository in options.repositories:
        if options.commits:
            report_commits(repository, options.commits, options.verbose)
        else:
            report_repository(repository, options.verbose)
