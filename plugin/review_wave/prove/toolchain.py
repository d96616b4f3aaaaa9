"""Decides what a script may read beside its copy: interpreters and dependency folders."""

import os
import posixpath
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path, PurePosixPath

from review_wave import files
from review_wave.config import project_config
from review_wave.errors import BadInput
from review_wave.git.diff import versions
from review_wave.git.objects import Trees
from review_wave.git.process import from_system, to_system
from review_wave.git.repository import PROJECT_FILE, within
from review_wave.records.run import Toolchain
from review_wave.records.settings import UserConfig

_USUAL = (".venv", "venv", "node_modules")
_MANIFESTS = ("package.json", "pyproject.toml", "requirements.txt", "setup.py")
_PROGRAMS = ("sh", "python3", "node", "go", "cargo", "cc", "make", "java", "ruby", "php")


def toolchain_for(root: Path, trees: Trees, user: UserConfig) -> Toolchain:
    project = project_config(trees)
    frozen = {file.path for tree in (trees.old, trees.new) for file in versions(trees, tree, ())}
    homes = {"", *(posixpath.dirname(p) for p in frozen if posixpath.basename(p) in _MANIFESTS)}
    usual = [posixpath.join(home, name) for home in sorted(homes) for name in _USUAL]
    named = [_project_folder(root, name) for name in project.dependencies]
    lender = trees.git_dir.parent if trees.git_dir.name == ".git" else root
    found = checkouts_of((*named, *usual), root, lender)
    # A folder with frozen files is in the copy already, masked and as it was reviewed.
    roots = {n: found[n] for n in found if not any(within(p, (from_system(n),)) for p in frozen)}
    own = [checkout / name for name, checkout in roots.items()]
    users = [_user_folder(name) for name in user.dependencies]
    pythons = [folder / "bin/python" for folder in (*own, *users)]
    # What is on PATH may be a version manager's shim, so each interpreter is asked where it is.
    python = _where("python3", "-I", "-S", "-c", "import sys; print(sys.executable)")
    node = _where("node", "-p", "process.execPath")
    interpreters = [path for path in (*pythons, *python, *node) if os.access(path, os.X_OK)]
    readable = [*users, *(part for each in interpreters for part in installation(each))]
    programs = [folder / name for folder in (*own, *users) for name in ("bin", ".bin")]
    programs = [*filter(os.path.isdir, programs), *(each.parent for each in interpreters)]
    kits, caches, variables = _compilers({posixpath.basename(path) for path in frozen})
    readable += [p for p in (*kits, *caches) if not (Path.home() / ".local").is_relative_to(p)]
    programs += [kit / "bin" for kit in kits]
    path = tuple(dict.fromkeys(map(str, (*programs, "/usr/local/bin", "/usr/bin", "/bin"))))
    return Toolchain(
        dependencies=tuple(map(from_system, roots)),
        lender=str(lender) if any(checkout != root for checkout in roots.values()) else "",
        readable=tuple(dict.fromkeys(str(p) for p in readable if _is_extra(p, own))),
        path=path,
        programs=tuple(name for name in _PROGRAMS if shutil.which(name, path=":".join(path))),
        variables=variables,
        seconds=project.script_timeout,
    )


def checkouts_of(names: Iterable[str], *checkouts: Path) -> dict[str, Path]:
    """Give each folder with the first checkout that has it, reached through no symlink."""
    found: dict[str, Path] = {}
    for name, root in product(map(to_system, names), checkouts):
        if os.path.isdir(root / name) and files.real(root / name) == files.real(root) / name:
            found.setdefault(name, root)
    return found


def _compilers(names: set[str]) -> tuple[list[Path], list[Path], dict[str, str]]:
    """Give the installations, package caches and variables for a Go or Rust project."""
    kits, caches, variables = [], [], {}
    if "go.mod" in names and len(go := _where("go", "env", "GOROOT", "GOMODCACHE")) == 2:
        kits, caches = go[:1], go[1:]
        variables = {"GOMODCACHE": str(go[1]), "GOPROXY": "off", "GOFLAGS": "-count=1"}
    if "Cargo.toml" in names:
        home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo").absolute()
        kits += _where("rustc", "--print", "sysroot")
        caches += [home / "registry", home / "git"]  # The rest holds credentials.
        variables |= {"CARGO_HOME": str(home), "CARGO_NET_OFFLINE": "true"}
    return kits, caches, variables


def installation(interpreter: Path) -> Iterator[Path]:
    """Give what an interpreter needs to start, at each step of its chain of symlinks."""
    steps, home = [interpreter], files.real(Path.home())
    while steps[-1].is_symlink() and len(steps) < 8:
        steps.append(Path(os.path.normpath(steps[-1].parent / os.readlink(steps[-1]))))
    for step in (*steps, files.real(interpreter)):
        prefix = step.parent.parent
        if step.parent.name != "bin" or (home / ".local").is_relative_to(files.real(prefix)):
            yield step  # Its neighbours are the user's own files.
            continue
        parts = [prefix / name for name in ("bin", "lib", "pyvenv.cfg")]
        # Homebrew keeps the libraries that a program needs in other packages.
        for cellar in (folder for folder in step.parents if folder.name == "Cellar"):
            parts += [cellar, cellar.with_name("opt")]
        yield from filter(os.path.exists, parts)


def _is_extra(path: Path, own: list[Path]) -> bool:
    is_open = any(path.is_relative_to(folder) for folder in (*own, Path("/usr"), Path("/bin")))
    return os.path.exists(path) and not is_open


def _where(*command: str) -> list[Path]:
    with suppress(OSError, subprocess.SubprocessError):
        # In the work tree, the change's own files could choose what a shim starts.
        said = subprocess.check_output(
            command, cwd="/", stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=30
        )
        return [Path(os.fsdecode(line)) for line in said.splitlines() if line.startswith(b"/")]
    return []


def _project_folder(root: Path, name: str) -> str:
    path = PurePosixPath(name)
    is_inside = path.parts and not path.is_absolute() and not name.startswith("~")
    is_private = {"..", ".git"}.intersection(map(str.lower, path.parts)) or "\0" in name
    is_home = files.real(Path.home()).is_relative_to(files.real(root))
    if not is_inside or is_private or is_home:
        raise BadInput(
            "dependency-refused",
            f"{PROJECT_FILE} in the base revision names {name!r} in `dependencies`, "
            "where only a folder of dependencies inside the repository may be.",
            "Name any other folder in your own configuration.",
        )
    return str(path)


def _user_folder(name: str) -> Path:
    path = Path(os.path.expanduser(name))
    if not path.is_absolute() or not os.path.isdir(path):
        problem = "is not the absolute path of a folder"
    elif files.real(Path.home()).is_relative_to(files.real(path)):
        problem = "would open your whole home folder"
    else:
        return path
    message = f"{name!r}, in `dependencies` of your configuration, {problem}."
    raise BadInput("dependency-refused", message, "Name the folder that scripts need.")
