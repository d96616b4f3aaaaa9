import pytest

from review_wave.github.address import parse
from review_wave.github.reviews import Place, commentable


@pytest.mark.system
def test_places_are_found_across_pages_and_renames_but_not_without_a_patch(hub):
    renamed = "from pager import page\nprint(page([1, 2, 3], 0, 2))\n"
    many = {f"many/{number}.py": f"{number}\n" for number in range(150)}
    hub.push({"app.py": None, "zoë.py": renamed, "large.py": "1\n", **many})
    hub.without_patch = {"large.py"}
    inside = {
        Place("pager.py", "new", 1): "pager.py",
        Place("pager.py", "old", 3): "pager.py",
        Place("app.py", "old", 2): "zoë.py",
    }
    outside = {Place("pager.py", "new", 4), Place("large.py", "new", 1), Place("NEWS", "new", 1)}
    assert commentable(parse(hub.url), {*inside, *outside}) == inside
    assert hub.requests == ["GET /pulls/7/files"] * 2
