import difflib

from hypothesis import given
from hypothesis import strategies as st

from review_wave.git.diff import walk

LINES = st.lists(st.sampled_from([*"abcd", "", "-- a", "++ b", "@@ -1 +9 @@", "x\f-\r+"]))


@given(LINES, LINES)
def test_each_row_gets_the_numbers_of_its_line_and_nothing_is_lost(old, new):
    lines = [*difflib.unified_diff(old, new, n=1, lineterm=""), "\\ No newline at end of file"]
    rows = list(walk(lines))
    assert [row.sign + row.text for row in rows] == lines
    assert all(row.old is None or old[row.old - 1] == row.text for row in rows)
    assert all(row.new is None or new[row.new - 1] == row.text for row in rows)
    assert sum(bool(row.new) - bool(row.old) for row in rows) == len(new) - len(old)
