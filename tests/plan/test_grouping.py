from hypothesis import given
from hypothesis import strategies as st

from review_wave.plan.capacity import WAVE_BYTES, group
from support.drafts import changed

FOLDERS = st.sampled_from(["", "a/", "a/b/", "tests/", "tests/a/"])
NAMES = st.sampled_from(["x.py", "y.py", "test_x.py", "x.test.ts", "XTest.java", ".hidden", "z"])
PATHS = st.builds(str.__add__, FOLDERS, NAMES)


@given(st.dictionaries(PATHS, st.integers(1, 300_000)), st.integers(300_000, 700_000))
def test_every_file_is_in_one_wave_and_no_wave_is_overfull(sizes, room):
    waves = group([changed(path, size=size) for path, size in sizes.items()], room)
    assert sorted(file.path for wave in waves for file in wave) == sorted(sizes)
    for wave in waves:
        limit = WAVE_BYTES * 1.25 if len(waves) == 1 else WAVE_BYTES
        assert len(wave) == 1 or 0 < sum(file.size for file in wave) <= limit


def test_a_source_stays_with_its_folder_and_its_tests():
    paths = ["api/user.py", "api/auth.py", "tests/api/test_user.py"]
    others = ["web/user.py", "web/view.ts", "tests/view.test.ts"]
    waves = group([changed(path, size=60_000) for path in sorted(paths + others)], 600_000)
    assert [{file.path for file in wave} for wave in waves] == [set(paths), set(others)]


def test_a_small_window_makes_smaller_waves():
    assert len(group([changed(f"{n}.py", size=10_000) for n in range(6)], 25_000)) == 3
