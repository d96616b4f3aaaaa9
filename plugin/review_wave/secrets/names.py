"""Files that are never sent, whatever they hold.

Each glob is in lower case and starts with `**/` (any folder, or none); `*` stays within one name.
"""

import re
from collections.abc import Iterable
from functools import cache

from review_wave.secrets.masking import screen
from review_wave.secrets.tokens import stands_for_password

_NAMES = {
    "environment file": ".env .env.* .env-* .env_* *.env .envrc .envrc.* .dev.vars",
    "key file": "*.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.keytab *.kdbx secring.gpg"
    " id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk .ssh/id_* ssh_host_*_key",
    "credentials file": ".netrc _netrc .npmrc .pypirc .pgpass .my.cnf .htpasswd .git-credentials"
    " .s3cfg .vault-token .dockercfg .docker/config.json .aws/credentials .kube/config"
    " .gem/credentials .cargo/credentials.toml .codex/auth.json credentials.json"
    " .credentials.json application_default_credentials.json client_secret*.json",
    "Terraform state": "*.tfstate",
}
_OFTEN_HARMLESS = ".envrc .envrc.* *.pem .npmrc .pypirc .my.cnf .docker/config.json"
# What editors and people add to the name of a copy: `~`, `#`, `.bak`, `_old2`, `.save.1`, `.swp`.
_BACKUP = r"(?:(?:\.\d+)?[._ -](?:bak|backup|old|orig|save|copy|tmp|sw[a-p])[\d._-]*|\.~\d+~|[~#])"
_CREDENTIAL = (
    rb"""(?i)(?:[_"]auth|token|pass(?:word|wd)?|pwd|secret\w{0,32}|key)["']?[ \t]*[=:][ \t]*["']?"""
    rb"""(?![$`=~/]|\.+/|true\b|false\b)([^\s"']+)"""
)
_TEMPLATES = "example sample template tmpl dist defaults schema"
_SOURCE = "py js cjs mjs ts rb go md"

SENSITIVE_GLOBS = {f"**/{name}": why for why, names in _NAMES.items() for name in names.split()}
HARMLESS_GLOBS = (
    *(f"**/.env*.{ending}" for ending in f"{_TEMPLATES} {_SOURCE}".split()),
    *(f"**/.env{mark}{word}" for mark in "-_" for word in ("example", "sample", "template")),
    *(f"**/*{word}.env" for word in ("example", "sample", "template")),
    "**/.ssh/*.pub",
)


def sensitive_name(path: str) -> str | None:
    """Why the file at this repository-relative path is never sent, or None. Case is ignored."""
    path = f"/{path.lower()}"
    rule = _rule(path)
    for _ in range(3):  # as in .env.bak.old~
        if rule or not (ending := _backup_ending().search(path, max(len(path) - 40, 0))):
            break
        folder, _slash, name = (path := path[: ending.start()]).rpartition("/")
        # Emacs puts `#` before the name, and Vim a dot.
        rule = _rule(path) or (_rule(f"{folder}/{name[1:]}") if name[:1] in "#." else None)
    return rule


def is_often_harmless(path: str) -> bool:
    """Whether a sensitive file of this name often holds only settings or a certificate."""
    return _matches(f"/{path.lower()}", (f"**/{name}" for name in _OFTEN_HARMLESS.split()))


def credential_lines(data: bytes) -> dict[bytes, int]:
    """The lines of a sensitive file that set a password which `screen` cannot know by its shape."""
    return {
        line.strip(): number
        for number, line in enumerate(screen(data).data.split(b"\n"), 1)
        if (found := re.search(_CREDENTIAL, line)) and b"[masked " not in line
        if not stands_for_password(b"", found[1])
    }


@cache
def _backup_ending() -> re.Pattern[str]:
    return re.compile(_BACKUP + r"\Z")


def _rule(path: str) -> str | None:
    for literal, glob in _by_ending().get(path[-3:], []) + _by_ending()[""]:
        if literal in path and _matches(path, [glob]):
            return None if _matches(path, HARMLESS_GLOBS) else SENSITIVE_GLOBS[glob]
    return None


@cache
def _by_ending() -> dict[str, list[tuple[str, str]]]:
    """Each glob with its fixed start, which rules out most paths without a regular expression."""
    index: dict[str, list[tuple[str, str]]] = {}
    for glob in SENSITIVE_GLOBS:
        ending = "" if "*" in glob[-3:] else glob[-3:]
        index.setdefault(ending, []).append((glob[2:].partition("*")[0], glob))
    return index


def _matches(path: str, globs: Iterable[str]) -> bool:
    return any(
        glob[2:].partition("*")[0] in path
        and re.search(re.escape(glob[2:]).replace(r"\*", "[^/]*") + r"\Z", path)
        for glob in globs
    )
