import json

import pytest

from review_wave.secrets import screen
from support.credentials import key_lines, noise

FORMS = {
    "plain": "\n".join,
    "crlf": "\r\n".join,
    "spaces": " ".join,
    "json": lambda lines: json.dumps({"key": "\n".join(lines)}),
    "json twice": lambda lines: json.dumps(json.dumps("\r\n".join(lines))),
    "php json": lambda lines: json.dumps("\n".join(lines)).replace("/", "\\/"),
    "dotnet json": lambda lines: json.dumps("\n".join(lines)).replace("+", "\\u002B"),
    "yaml": lambda lines: "key: |\n" + "".join(f"    {line}\n" for line in lines),
    "comment": lambda lines: "".join(f"// {line}\n" for line in lines),
    "python": lambda lines: "".join(f'    b"{line}\\n"\n' for line in lines),
    "indented header": lambda lines: '    key = """' + "\n".join(lines),
    "java": lambda lines: "".join(f'builder.append("{line}\\n");\n' for line in lines),
    "added": lambda lines: "".join(f"+{line}\n" for line in lines),
    "removed": lambda lines: "".join(f"-{line}\n" for line in lines),
    "listing": lambda lines: "".join(f"{n}| {line}\n" for n, line in enumerate(lines, 998)),
}


@pytest.mark.parametrize("size", [48, 121, 1190])
@pytest.mark.parametrize("form", FORMS)
def test_a_key_is_masked_in_any_wrapping_with_one_fingerprint(form, size):
    for seed in range(25):
        lines = key_lines(seed, size)
        text = FORMS[form](lines).encode()
        data, (secret,) = screen(text)
        assert secret.fingerprint == screen("\n".join(lines).encode()).secrets[0].fingerprint
        assert data.count(b"\n") == text.count(b"\n")
        body = "".join(lines[1:-1]).encode()
        assert not any(body[at : at + 6] in data for at in range(len(body) - 5))
        assert screen(data) == (data, ())


@pytest.mark.parametrize("form", ["added", "removed", "listing", "java", "python"])
def test_the_text_around_a_key_stays(form):
    header, *body, end = key_lines(size=121)
    data, _ = screen(FORMS[form]([header, *body, end]).encode())
    assert data.decode() == FORMS[form]([header, *["[masked private-key]"] * len(body), end])


@pytest.mark.parametrize(
    ("label", "notes"),
    [
        ("PGP PRIVATE KEY BLOCK", ["Version: GnuPG v2", "Comment: for releases", ""]),
        ("RSA PRIVATE KEY", ["Proc-Type: 4,ENCRYPTED", "DEK-Info: DES-EDE3-CBC,9A41B7C2", ""]),
    ],
)
def test_a_key_is_found_after_armour_headers(label, notes):
    header, *rest = key_lines(label=label)
    data, (secret,) = screen("\n".join([header, *notes, *rest]).encode())
    assert secret.line == 5 and rest[0].encode() not in data


def test_a_key_without_its_end_is_masked():
    lines = key_lines()[:10]
    assert screen("\n".join(lines).encode()).data.count(b"[masked private-key]") == 9


def test_clearing_one_openssh_key_does_not_clear_another():
    preamble = b"openssh-key-v1\0" + noise(47).encode()
    first, second = (
        "\n".join(key_lines(seed, 200, "OPENSSH PRIVATE KEY", 70, preamble)).encode()
        for seed in (1, 2)
    )
    assert screen(second, [screen(first).secrets[0].fingerprint]).secrets


@pytest.mark.parametrize(
    "between",
    [
        '"\nFOOTER = "',
        "\n...\n",
        "\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC...\n",
        "\n" + "X" * 64 + "\n",
        '", "").strip(AbstractPrivateKeyInfoFactoryBuilderProviderImplementation).replace("',
        '"\n# https://host/project/blob/0a1b2c3d4e5f60718293a4b5c6d7e8f901234567/src/Pem\n"',
    ],
)
def test_a_mention_of_the_header_is_no_key(between):
    header, *_, end = key_lines()
    assert not screen(f"{header}{between}{end}".encode()).secrets


def test_a_certificate_after_a_mention_is_no_key():
    lines = [key_lines()[0], *key_lines(label="CERTIFICATE")]
    assert not screen("\n".join(lines).encode()).secrets
