"""Freezing and reading a change in one step, and checking that this leaves no trace."""

import hashlib
import os
import tempfile
from pathlib import Path

from review_wave.change import Rules
from review_wave.change.read import read_change
from review_wave.git.freeze import freeze
from review_wave.git.repository import Repository
from review_wave.git.target import Target
from support.repos import Repo


def started(path, files=None):
    """A repository whose one commit holds `files`, by default app.py."""
    repo = Repo(path)
    for name, content in (files or {"app.py": "one\n"}).items():
        repo.write(name, content)
    repo.commit("start")
    return repo


def state(folder):
    """Every name beneath a folder, .git included, with the digest of each small file."""
    found = {}
    for path in Path(folder).rglob("*"):
        if path.is_symlink():
            found[path] = os.readlink(path)
        elif os.access(path, os.R_OK) and path.is_file() and path.stat().st_size < 10_000_000:
            found[path] = hashlib.sha256(path.read_bytes()).hexdigest()
        else:
            found[path] = None
    return found


def frozen(repo, kind="uncommitted", ref=None, *, head=None, paths=(), cwd=""):
    repository = Repository.discover(repo.path / cwd)
    objects = Path(tempfile.mkdtemp(dir=repo.path.parent), "objects")
    before = state(repo.path)
    result = freeze(repository, Target(kind, ref, head), paths, objects)
    assert state(repo.path) == before
    return result


def change(repo, kind="uncommitted", ref=None, *, paths=(), cwd="", **rules):
    before = state(repo.path)
    result = read_change(frozen(repo, kind, ref, paths=paths, cwd=cwd), Rules(**rules))
    assert state(repo.path) == before
    return result


def fates(found):
    """Each path with its status if it is reviewable, otherwise "skipped" or "unreviewed"."""
    pairs = [(file.path, file.status) for file in found.files]
    pairs += [(item.path, "skipped") for item in found.skipped]
    pairs += [(item.path, "unreviewed") for item in found.unreviewed]
    assert len(dict(pairs)) == len(pairs)
    return dict(pairs)


def patch(found):
    return b"".join(file.patch for file in found.files)
