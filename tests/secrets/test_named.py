import json
import runpy
import time

import pytest

from review_wave.change.snapshot import numbered, split_lines
from review_wave.secrets import masked, screen
from support.credentials import github_token, noise
from support.environment import ROOT

SAMPLES = list(runpy.run_path(ROOT / "benchmarks/secrets/samples.py")["samples"](1))
DIGEST = noise(64, alphabet="0123456789abcdef")
PASSWORD = noise(9) + "#7"


def test_nearly_every_made_up_secret_is_masked():
    missed = [text for _, text, value in SAMPLES if value[-9:-1] in masked(text)]
    assert len(missed) < len(SAMPLES) / 100, missed


@pytest.mark.parametrize(
    ("usual", "saved"),
    [("\n", "\r"), ("\n", " \t\r\n"), ("(\n", "(  # noqa\n"), (" = ", "\xa0=\xa0")],
)
def test_how_a_file_is_saved_changes_nothing(usual, saved):
    for _, text, value in SAMPLES:
        if value not in masked(text):
            assert value not in masked(text.replace(usual, saved))


def test_masked_text_stays_clean_behind_a_sign_or_a_number():
    for _, text, _ in SAMPLES:
        lines = split_lines(shown := masked(text))
        assert shown.count("\n") == text.count("\n")
        signed = ("".join(f"{sign}{line}\n" for line in lines) for sign in "+- ")
        for again in (shown, numbered(lines), *signed):
            assert masked(again) == again


def test_a_cleared_value_stays_cleared_behind_a_sign_or_a_number():
    for _, text, _ in SAMPLES[::3]:
        marks, lines = {s.fingerprint for s in screen(text.encode()).secrets}, split_lines(text)
        for again in (numbered(lines), *("".join(f"{s}{x}\n" for x in lines) for s in "+-")):
            assert masked(again, marks) == again


def test_masking_keeps_json_valid():
    for _, text, _ in SAMPLES:
        report = {"title": text.strip(), "cut": text[: len(text) // 2], "next": "a'b", "line": 1}
        for separators in ((",", ":"), (", ", ": ")):
            shown = json.loads(masked(json.dumps(report, separators=separators)))
            assert list(shown) == list(report) and shown["next"] == "a'b"


@pytest.mark.parametrize(
    "text",
    [
        'password = "§"',
        "Server=db;Password=§;User Id=sa",
        "https://h/a?password=§&b=1",
        "<td>password = &quot;§&quot;</td>",
        r'"source": "password = \"§\"\n"',
        "\x1b[36mpassword\x1b[0m=\x1b[1m§\x1b[0m",
        "curl -u app:§ https://h",
        "| Admin password | `§` |",
        "Password [None]: §",
        "- name: DB_PASSWORD\r\n  value: §\r\n",
    ],
)
def test_only_the_value_goes(text):
    assert masked(text.replace("§", PASSWORD)) == text.replace("§", "[masked named-value]")


@pytest.mark.parametrize("name", ["sessionid", "PHPSESSID", "appid", "sig"])
def test_some_names_say_secret_only_in_a_query_or_a_cookie(name):
    pair = f"{name}={noise(32)}"
    for lead in ("https://h/a?b=1&", "Cookie: a=b; "):
        assert masked(lead + pair) == f"{lead}{name}=[masked named-value]"
    assert masked(pair) == pair


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://app:replace-me-with-a-random-string@db/app",
        "password = form.password1",
        "'password' => 'prohibited', password: 'current-password', ['pass', 'pixelfragment']",
        "decode('Hello%20World1')",
        "password = get_password(user1)",
        "password: ${{ secrets.DB2_PASSWORD }}",
        'password = "<your-password-1>"',
        "passphrase: sslKeyPassphrase,",
        "clientSecret: AUTH_B2C_CLIENT_SECRET",
        '"password": "Must have 8 characters"',
        r'password = "\xc3\xdc\xc2\xeb12"',
        "-url:shop24online",
        f'["run/db_password", "versions/{DIGEST[:20]}_add.py"]',
        "secret: [u8; 32],",
        'key = "user:12345:profile:settings"',
        f'public_key = "{noise(40)}"',
        f'cache_key = "{DIGEST}"',
        f'password_hash = "{DIGEST}"',
        f'{{"key": "{DIGEST}", "src/token.py": "{DIGEST}", "bin/api_key": "{DIGEST}"}}',
        f'{{"src/secret": "{DIGEST}", "input_tokens": 19283746, "tokens": 91827364}}',
        f"review-wave allow-secret {DIGEST[:12]}",
        f"| url-password | {DIGEST[:12]} | url-password `{DIGEST[:12]}`",
        f"-  - name: DB_PASSWORD\n+    value: {PASSWORD}",
    ],
    ids=lambda text: text[:24],
)
def test_code_placeholders_and_digests_stay(text):
    assert masked(text) == text


def test_stored_runs_hold_nothing_that_looks_named():
    for path in (ROOT / "tests/stored").rglob("*"):
        if path.is_file():
            assert "named-value" not in {s.rule for s in screen(path.read_bytes()).secrets}, path


def test_a_known_format_keeps_its_own_rule():
    (secret,) = screen(f'token = "{github_token()}"'.encode()).secrets
    assert secret.rule == "github-token"


def test_many_passwords_share_each_fingerprint():
    texts = (b"password = 'Winter%d!'" % n for n in range(1000, 7000))
    assert len({screen(text).secrets[0].fingerprint for text in texts}) <= 4096


@pytest.mark.parametrize(
    "unit",
    [
        "key=",
        "token='",
        "password ",
        "pw:\n",
        "-u ",
        "eyJ",
        "[1m",
        "a1",
        ":AA",
        "login(a, ",
        "key=a1.",
    ],
)
def test_time_grows_linearly(unit):
    def seconds(length):
        data = b"secret=" + unit.encode() * (length // len(unit))
        start = time.process_time()
        screen(data)
        return time.process_time() - start

    seconds(100)
    # A collection of the test process's garbage can fall into any one measurement.
    assert min(seconds(40_000) for _ in range(3)) < 24 * seconds(5_000) + 0.05


@pytest.mark.parametrize(
    ("spelling", "value"),
    [
        ("jwt.sign({ id: user.id, at: now }, '§', options)", "greenHeronWaits17"),
        ('jwt.encode(claims, "§")', "greenheronwaits"),
        ("secret: '§',", "greenheronwaits"),
        ("JWT_SECRET=§", "green-herons-wait-all-day"),
        ("password: §", "Gh870412!"),
        ('$senha = "§";', "heron1704"),
        ('const mnemonic = "§";', " ".join(["green", "heron", "wait"] * 4)),
        ("SEED_PHRASE=§", " ".join(["green", "heron", "wait"] * 8)),
    ],
)
def test_secrets_that_people_put_into_words(spelling, value):
    masked = spelling.replace("§", "[masked named-value]").encode()
    assert screen(spelling.replace("§", value).encode()).data == masked


@pytest.mark.parametrize(
    "text",
    [
        "existingSecret: my-release-postgresql-auth",
        'secret = "database-credentials"',
        "jwt.encode({'user': {'id': 1}, 'expires': when}, KEY)",
        f'mnemonic: "{"test " * 11}junk"',
    ],
)
def test_words_that_only_stand_near_a_secret_stay(text):
    assert masked(text) == text
