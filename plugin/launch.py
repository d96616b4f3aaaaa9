"""Started by the launchers as `python -I launch.py HOME command|script ARGS...`.

This file is compiled on every start, so the set-up itself is in bootstrap.py.
"""

import os
import sys

PLUGIN = os.path.dirname(os.path.realpath(__file__))
ROOT = os.path.dirname(PLUGIN)
REQUIREMENTS = "requirements/run.txt"


def recipe(*requirements: str) -> bytes:
    """Everything that an environment is made from. It keeps a copy, to notice a change."""
    parts = [os.fsencode(ROOT), sys.version.encode()]
    for name in (*requirements, "native/build.py", "native/measure.c", "native/measure.h"):
        with open(f"{ROOT}/{name}", "rb") as file:
            parts.append(file.read())
    return b"\0".join(parts)


def _is_current() -> bool:
    try:
        with open(f"{sys.prefix}/recipe", "rb") as file:
            return file.read() == recipe(REQUIREMENTS) and os.path.isdir(f"{sys.prefix}/packages")
    except OSError:
        return False


def _main() -> None:
    home, kind, *arguments = sys.argv[1:]
    if not (os.stat(PLUGIN).st_mode & 0o200 and os.access(PLUGIN, os.W_OK)):
        sys.pycache_prefix = f"{home}/bytecode"
    if not _is_current():
        sys.path.insert(0, PLUGIN)
        import bootstrap

        python = bootstrap.set_up(home)
        os.execv(python, [python, "-I", *sys.argv])
    if kind == "command":
        from review_wave.__main__ import main

        sys.argv = ["review-wave", *arguments]
        main()
    else:
        import runpy

        script = os.path.realpath(arguments[0])
        sys.path.insert(0, os.path.dirname(script))
        sys.argv = arguments
        runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    try:
        _main()
    except ImportError as error:  # Python's own exit status, 1, would read as a finished review
        print(f"review-wave: the installation is damaged: {error}.", file=sys.stderr)
        print("Delete the private environment and try again:", sys.orig_argv[3], file=sys.stderr)
        sys.exit(3)
