import re

from support.machine import ROOT


def test_no_pattern_repeats_a_group_possessively():
    """Before Python 3.11.5, `(...)*+` can match wrongly and miss a secret; `(?>...)` cannot."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+")
    sources = list(ROOT.glob("plugin/**/*.py"))
    assert sources and not [path for path in sources if possessive.search(path.read_text())]
