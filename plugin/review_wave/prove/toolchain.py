"""Decides what a script may read beside its copy: interpreters and dependency folders."""

import os
import posixpath
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from review_wave import files
from review_wave.config import PROJECT_FILE, project_config
from review_wave.errors import BadInput
from review_wave.git.diff import versions
from review_wave.git.objects import Trees
from review_wave.git.process import to_system
from review_wave.git.repository import within
from review_wave.records.run import Toolchain
from review_wave.records.settings import UserConfig

_USUAL = (".venv", "venv", "node_modules")
_MANIFESTS = ("package.json", "pyproject.toml", "requirements.txt", "setup.py")
# What is on PATH may be a version manager's shim, so each interpreter is asked where it is.
_WHERE = (
    ("python3", "-I", "-S", "-c", "import sys; print(sys.executable)"),
    ("node", "-p", "process.execPath"),
)


def toolchain_for(root: Path, trees: Trees, user: UserConfig) -> Toolchain:
    project = project_config(trees)
    frozen = {file.path for tree in (trees.old, trees.new) for file in versions(trees, tree, ())}
    homes = {"", *(posixpath.dirname(p) for p in frozen if posixpath.basename(p) in _MANIFESTS)}
    usual = [posixpath.join(home, name) for home in sorted(homes) for name in _USUAL]
    named = [_project_folder(root, name) for name in project.dependencies]
    # A folder with frozen files is in the copy already, masked and as it was reviewed.
    dependencies = [
        name
        for name in dict.fromkeys((*named, *usual))
        if is_own_folder(root, name) and not any(within(path, (name,)) for path in frozen)
    ]
    own = [root / to_system(name) for name in dependencies]
    users = [_user_folder(name) for name in user.dependencies]
    pythons = [folder / "bin/python" for folder in (*own, *users)]
    interpreters = [path for path in (*pythons, *_on_path()) if os.access(path, os.X_OK)]
    readable = [*users, *(part for each in interpreters for part in installation(each))]
    programs = [folder / name for folder in (*own, *users) for name in ("bin", ".bin")]
    programs = [*filter(os.path.isdir, programs), *(each.parent for each in interpreters)]
    return Toolchain(
        dependencies=tuple(dependencies),
        readable=tuple(dict.fromkeys(str(p) for p in readable if _is_extra(p, own))),
        path=tuple(dict.fromkeys(map(str, (*programs, "/usr/local/bin", "/usr/bin", "/bin")))),
        seconds=project.script_timeout,
    )


def is_own_folder(root: Path, name: str) -> bool:
    """Whether a folder of the work tree is there, and is reached through no symlink."""
    folder = root / to_system(name)
    return os.path.isdir(folder) and files.real(folder) == files.real(root) / to_system(name)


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
    return not any(path.is_relative_to(folder) for folder in (*own, Path("/usr"), Path("/bin")))


def _on_path() -> Iterator[Path]:
    for command in _WHERE:
        with suppress(OSError, subprocess.SubprocessError):
            # In the work tree, the change's own files could choose what a shim starts.
            said = subprocess.check_output(
                command, cwd="/", stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=30
            )
            if (path := Path(os.fsdecode(said.strip()))).is_absolute():
                yield path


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
