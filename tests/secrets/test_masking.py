import difflib

from hypothesis import given, settings
from hypothesis import strategies as st

from review_wave.change.snapshot import numbered, split_lines
from review_wave.secrets import screen
from support.credentials import github_token, key_lines, noise

KEYS = [key_lines(seed, size) for seed, size in enumerate([48, 48, 121, 121, 400, 400])]
BLOCKS = [
    *("\n".join(lines) for lines in KEYS),
    *("\\n".join(lines) for lines in KEYS[1::2]),
    *(f"token = '{github_token(seed)}'" for seed in (1, 2)),
    f"url = 'redis://app:{noise(9)}@db'",
    f"HEADER = '{KEYS[0][0]}'",
    "\n".join(key_lines(9, 300, "CERTIFICATE")),
    *(f"- name: {name}" for name in ("DB_PASSWORD", "REGION")),
    *(f"  value: {noise(12, seed)}7" for seed in (1, 2)),
    f"password {noise(12)}7",
    f"-u app:{noise(12)}7",
    f"api_key = (\n    '{noise(24)}'\n)",
    "x = 1",
    "+ y\n- z\r",
    "",
]
files = st.lists(st.sampled_from(BLOCKS), max_size=6).map(lambda blocks: "\n".join(blocks) + "\n")
SCRAPS = [*BLOCKS, *KEYS[2], github_token(), "AKIA", "://", "a:b", "@", "[masked ", noise(300)]
SCRAPS += ["token", "secret=", '"', ", ", "\x1b[1m", "Winter24!"]
scraps = st.lists(st.sampled_from([*SCRAPS, *"\n\n+- \\."]).map(str.encode) | st.binary(max_size=4))


def marks(text):
    return {secret.fingerprint for secret in screen(text.encode()).secrets}


def diff(old, new, context=3):
    rows = difflib.unified_diff(split_lines(old), split_lines(new), n=context, lineterm="")
    return "\n".join(rows) + "\n"


@settings(max_examples=400)
@given(scraps)
def test_screening_keeps_lines_and_is_idempotent(parts):
    text = b"".join(parts)
    data, secrets = screen(text)
    assert data.count(b"\n") == text.count(b"\n")
    assert screen(data) == (data, ())
    assert screen(text, {secret.fingerprint for secret in secrets}) == (text, ())


@settings(max_examples=400)
@given(files, files, st.randoms(use_true_random=False), st.integers(0, 5))
def test_screened_text_stays_clean_in_a_diff_and_a_listing(old, new, random, context):
    cleared = {mark for mark in sorted(marks(old) | marks(new)) if random.random() < 0.5}
    old, new = (screen(text.encode(), cleared).data.decode() for text in (old, new))
    for shown in (diff(old, new, context), numbered(split_lines(new), 995)):
        assert not screen(shown.encode(), cleared).secrets


@settings(max_examples=300)
@given(files, files)
def test_secrets_on_either_side_of_a_raw_diff_or_in_a_listing_are_found(old, new):
    if old != new:
        assert marks(diff(old, new, 1000)) == marks(old) | marks(new)
    assert marks(numbered(split_lines(new))) == marks(new)


def test_a_cleared_value_stays_and_its_neighbour_goes():
    first, second = github_token(1), github_token(2)
    data, (secret,) = screen(f"{first}\n\n{second}".encode(), marks(first))
    assert data.decode() == f"{first}\n\n[masked github-token]"
    assert secret.line == 3
