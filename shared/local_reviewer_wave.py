#!/bin/sh
""":"
_rw_self=$(readlink -f -- "$0") && exec "${_rw_self%/*}/../bin/python" "$_rw_self" "$@"; exit 3
"""

# Checks or runs a frozen plan; see --help.
# The lines above are shell: they start bin/python, unless Python has the package on a safe path.
import os
import sys
from importlib.util import find_spec

if __name__ == "__main__":
    if not (getattr(sys.flags, "safe_path", False) and find_spec("review_wave")):
        os.execv("/bin/sh", ["sh", *sys.argv])
    from review_wave.cli.scripts import local_reviewer_wave

    local_reviewer_wave()
