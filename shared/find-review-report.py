#!/bin/sh
""":"
_rw_self=$(readlink -f -- "$0") && exec "${_rw_self%/*}/../bin/python" "$_rw_self" "$@"; exit 3
"""

# Finds a review report, or checks that a run is complete; see --help.
# The lines above are shell: however this file is started, it ends up under bin/python.
import os
import sys

if __name__ == "__main__":
    if "review_wave" not in sys.modules:
        os.execv("/bin/sh", ["sh", *sys.argv])
    from review_wave.cli.scripts import find_review_report

    find_review_report()
