"""The cffi build of measure.c: `python native/build.py FOLDER`. setup.py uses `ffi` from here."""

import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from cffi import FFI

MODULE = "_review_wave_native"
HERE = Path(__file__).resolve().parent
OPTIMISE = "-O3"  # the level at which gcc vectorises the portable scan

ffi = FFI()
ffi.cdef((HERE / "measure.h").read_text("utf-8"))
ffi.set_source(
    MODULE,
    (HERE / "measure.c").read_text("utf-8"),
    include_dirs=[str(HERE)],
    extra_compile_args=[OPTIMISE],
    optional=True,  # without a compiler, pip installs the rest
)


def compile_into(folder: Path) -> int:
    """Call the compiler directly, which spares first use the download of setuptools."""
    link = ["-bundle", "-undefined", "dynamic_lookup"] if sys.platform == "darwin" else ["-shared"]
    module = folder / f"{MODULE}{sysconfig.get_config_var('EXT_SUFFIX')}"
    with tempfile.TemporaryDirectory() as scratch:
        source = f"{scratch}/{MODULE}.c"
        ffi.emit_c_code(source)
        command = [*shlex.split(os.environ.get("CC") or "cc"), OPTIMISE, "-fPIC", *link]
        command += shlex.split(os.environ.get("CFLAGS", ""))
        command += [f"-I{HERE}", f"-I{sysconfig.get_path('include')}", source, "-o", str(module)]
        try:
            return subprocess.run(command).returncode
        except OSError as error:
            sys.exit(f"error: cannot run the C compiler {command[0]}: {error.strerror}")


if __name__ == "__main__":
    sys.exit(compile_into(Path(sys.argv[1])))
