from hypothesis import given, settings
from hypothesis import strategies as st

from review_wave.change.snapshot import source, source_size
from review_wave.hosts.base import Model
from review_wave.plan import capacity
from review_wave.plan.brief import write_brief
from review_wave.plan.context import block, part
from review_wave.plan.draft import Recap, draft_waves
from review_wave.plan.roster import roster_for
from review_wave.records.settings import ProjectConfig, UserConfig
from support.drafts import changed

MODELS = (Model("test-sol", 100_000, 200_000, 95), Model("test-luna", 64_000, 100_000, 95))
PATHS = st.builds(
    str.format,
    st.sampled_from(["{}.py", "docs/{}.md", "{}/Dockerfile", "auth/{}.py"]),
    st.text("aé界", min_size=1, max_size=60),
)


def sized(path, size):
    piece = source(path, "file", b"", b"x" * (size // 2))
    patch = b"+" * (size // 2)
    return changed(path, patch=patch)._replace(source=piece, size=len(patch) + source_size(piece))


@settings(max_examples=60)
@given(st.dictionaries(PATHS, st.integers(2, 150_000), max_size=30), st.integers(0, 9_000))
def test_each_file_is_drafted_or_listed_and_each_context_fits_its_model(sizes, rules):
    roster = roster_for((), False, ProjectConfig(), {}, list(sizes), UserConfig(), MODELS)
    brief = write_brief({"AGENTS.md": b"r" * rules}, "", "", "", ())
    history = Recap((), {"sw-engineer": "source"}, [f"界/carried-{n}.py" for n in range(400)])
    drafts, left = draft_waves([sized(*item) for item in sizes.items()], roster, brief, history)
    placed = [path for draft in drafts for path in draft.paths] + [item.path for item in left]
    assert sorted(placed) == sorted(sizes)
    assert all(seat.size <= capacity.room(seat.model) for draft in drafts for seat in draft.seats)


def test_text_cannot_end_its_own_block():
    ending = block("Title", part(b"harmless"))[-1]
    assert block("Title", part(b"harmless" + ending))[-1] != ending
