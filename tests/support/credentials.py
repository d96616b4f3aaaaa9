"""Worthless credentials in real shapes, built when a test runs so that none is committed."""

import base64
import random
import string
import textwrap

LETTERS = string.ascii_letters + string.digits


def noise(length, seed=0, alphabet=LETTERS):
    return "".join(random.Random(f"{seed} {length}").choices(alphabet, k=length))


def github_token(seed=0):
    return "ghp_" + noise(36, seed)


def key_lines(seed=0, size=1190, label="RSA PRIVATE KEY", width=64, preamble=b""):
    body = base64.b64encode(preamble + random.Random(seed).randbytes(size)).decode()
    return [f"-----BEGIN {label}-----", *textwrap.wrap(body, width), f"-----END {label}-----"]
