import sys

from support.machine import ROOT

sys.path.append(str(ROOT / "benchmarks"))
