"""Stand-ins for random-looking literals, and the code that must stay readable."""

import base64
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave.secrets import screen, unmasked_parts, with_stand_ins
from support.credentials import noise

HEX = noise(32, alphabet="0123456789abcdef")
IMAGE = base64.b64encode(random.Random(0).randbytes(600)).decode()
KEY_ID = "AKIA" + noise(16, alphabet=string.ascii_uppercase)


def shown(text, cleared=(), key=b""):
    return with_stand_ins(screen(text.encode(), cleared, key).data, cleared, key).decode()


@pytest.mark.parametrize(
    ("text", "value", "name"),
    [
        ('Client(account, "§")', HEX, "32-char-hex"),
        ("https://api.test/v6/§/latest", HEX, "32-char-hex"),
        ("https://api.test/hooks/v2/§/events", noise(28), "28-char-alphanumeric"),
        ('Wallet("0x§")', HEX * 2, "64-char-hex"),
        ("ping/§\r\n", "3f2a9c1e-7b4d-4e8a-9c55-d01b6e7f2a93", "36-char-uuid"),
        (r'"one\n§\n"', IMAGE, "800-char-base64"),
        ("url(data:image/gif;base64,§)", "R0lGODlh" + "A" * 40, "48-char-alphanumeric"),
        ("open(host, '§')", "k9#Lm2$vQ8!xZ4pR", "16-char-ascii"),
    ],
    ids=lambda text: text[:16],
)
def test_only_the_literal_goes_and_it_is_no_secret(text, value, name):
    assert shown(text.replace("§", value)) == text.replace("§", f"[masked {name}]")
    assert not screen(text.replace("§", value).encode()).secrets


READABLE = r"""
'password' => 'required|min:12|confirmed',
'password' => 'nullable|min:1',
password: "required,min=8"
TOKEN_PATTERN = /^[A-Za-z0-9_-]{43}$/
password: "[0-9]{4,6}"
const pass = score>=70
pass = total>=limit&&errors<3
pass = count+1
secret = base**2%prime
password: argon2id
secretKey = "ChaCha20-Poly1305"
key = "RSA/ECB/OAEPWithSHA-256AndMGF1Padding"
secret: Bytes32,
password: VARCHAR(128)
ciphers ECDHE-RSA-AES128-GCM-SHA256:TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256;
target = "x86_64-unknown-linux-musl"; _mm256_maskz_cvtepi32_ph; getelementsbytagname
A = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
mask = 0xFFFFFFFF00000000FFFFFFFF; step = 0x9e3779b97f4a7c15;
db/migrate/20240101120000_add_users.rb "%04d-%02d-%02dT%02d:%02d:%02dZ"
"""
FIELDS = r"""
%[2]s %2$s %(pw)s %-10s %.*s %2 %@ \(pass1) {0} {cfg.pw!s} #{ENV['PW']} $(DB_PW) ${PW}_x $2
$db_pass1 $env:DB_PW $cfg->pw {{.Values.pw|quote}} $[[inputs.pw]] __DB_PW__ @DB_PW@ !DB_PW! ~a :pw
"""


@pytest.mark.parametrize(
    "text", [*READABLE.strip().split("\n"), *(f"postgres://u:{f}@db/app" for f in FIELDS.split())]
)
def test_code_stays_readable(text):
    assert shown(text) == text


@pytest.mark.parametrize(
    "text",
    [
        'new PDO("mysql:host=db", "app", "§");',
        'conn.simple_bind_s("cn=admin,dc=shop", "§")',
        'client.username_pw_set("app", "§")',
        "ldapsearch -x -D cn=a -w §",
        "htpasswd -bc users app §",
        'echo "app:§" | chpasswd',
        "echo § | sudo -S ls",
        'store.load(stream, "§".toCharArray())',
        "7z a -p§ all.7z",
        "smbclient //h/s -U app%§",
    ],
)
def test_a_password_is_known_by_its_place(text):
    assert shown(text.replace("§", "Winter24!x")) == text.replace("§", "[masked named-value]")


@pytest.mark.parametrize(
    "text", ["redis-cli -a § ping", 'mysqli_connect(h, "app", "§")', "PGPASSWORD=§ psql"]
)
def test_in_a_sure_place_a_word_is_a_password_too(text):
    assert "lanternfox" not in shown(text.replace("§", "lanternfox"))
    for placeholder in ("mypassword", "$DB_PASSWORD"):
        assert placeholder in shown(text.replace("§", placeholder))


def test_key_shaped_letters_in_an_image_are_no_token():
    for text in (f"{IMAGE}/{KEY_ID}+{IMAGE}", f"{IMAGE[:76]}\n{KEY_ID}/{IMAGE[:55]}\n"):
        assert not screen(text.encode()).secrets and KEY_ID not in shown(text)
    path = f"https://files.test/storage/accounts/production/customers/uploads/{KEY_ID}/list"
    assert screen(path.encode()).secrets


def test_a_tag_tells_values_apart_and_means_nothing_without_its_key():
    lines = ["password = 'Winter24!'", "password = 'Winter25!'"]
    assert len({shown(line, key=key) for line in lines * 2 for key in (b"a", b"b")}) == 4


def test_a_cleared_value_gets_no_stand_in():
    text = f'api_key = "{noise(32)}"'
    cleared = {secret.fingerprint for secret in screen(text.encode()).secrets}
    assert shown(f"{text}\nf('{HEX}')", cleared) == f"{text}\nf('[masked 32-char-hex]')"


SCRAPS = [HEX, IMAGE[:44], noise(20), "token", "password=", "://", ";base64,", *"\n\"'/-_:@\\ ="]


@given(st.lists(st.sampled_from(SCRAPS)).map("".join))
def test_stand_ins_keep_lines_and_make_no_secret(text):
    data = shown(text, key=b"key").encode()
    assert data.count(b"\n") == text.count("\n") and not screen(data).secrets
    assert all(part in text.encode() for part in unmasked_parts(data))
