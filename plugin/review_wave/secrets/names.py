"""Files that are never sent, whatever they hold.

Each glob is in lower case and starts with `**/` (any folder, or none); `*` stays within one name.
"""

import re
from collections.abc import Iterable
from functools import cache

from review_wave.secrets.masking import screen
from review_wave.secrets.tokens import NAMED_VALUE, stands_for_password

_SETTINGS = "secret settings"
_ENVIRONMENTS = "local dev development staging prod production secret secrets"
_DATA = "yaml yml json toml ini cfg conf properties txt"
_NAMES = {
    "environment file": ".env .env.* .env-* .env_* *.env .envrc .envrc.* .dev.vars .dev.vars.*"
    " .flaskenv .renviron .secret .secrets "
    + " ".join(f"env.{name} *.env.{name} .env{name}" for name in _ENVIRONMENTS.split()),
    "key file": "*.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.keytab *.kdbx secring.gpg"
    " id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk .ssh/id_* ssh_host_*_key",
    "credentials file": ".netrc _netrc .npmrc .pypirc .pgpass .my.cnf .htpasswd .git-credentials"
    " .s3cfg .vault-token .dockercfg .docker/config.json .aws/credentials .kube/config"
    " .gem/credentials .cargo/credentials.toml .codex/auth.json credentials.json"
    " .credentials.json application_default_credentials.json client_secret*.json"
    " kubeconfig *.kubeconfig .boto .databrickscfg .terraformrc credentials.tfrc.json rclone.conf"
    " .vault_pass .vault_pass.txt .vault-password *_accesskeys.csv credentials.csv gh/hosts.yml",
    "Terraform state": "*.tfstate",
    # Projects also track these with no secret in them, such as a manifest that refers to one.
    _SETTINGS: "*.tfvars *.tfvars.json local.settings.json secret.yaml secret.yml "
    ".token token.txt password.txt secret.txt api_key.txt api-key.txt apikey.txt secrets/*.txt "
    + " ".join(
        f"{name}.{ending}"
        for name in ("secrets", "*.secrets", "secrets.*", "credentials")
        for ending in _DATA.split()
        if (name, ending) != ("credentials", "json")
    ),
}
_OFTEN_HARMLESS = ".envrc .envrc.* *.pem .npmrc .pypirc .my.cnf .docker/config.json"
# What editors and people add to the name of a copy, at its end or before its extension: `~`, `#`,
# `.bak`, `_old2`, `.save.1`, `.swp`, `2`, ` (1)`, ` - Copy`.
_BACKUP = (
    r"(?:(?:\.\d+)?(?: - |[._ -])(?:bak|bkp?|backup|old|orig|save|copy|tmp|sw[a-p])(?:[._-]?\d)*"
    r"|\.~\d+~|[~#]|[._ -]?\d+| ?\((?:\d+|copy)\))(?=(?:\.[a-z]{2,10})?\Z)"
)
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
    *(f"**/*{word}.tfvars" for word in ("example", "sample", "template")),
    *(f"**/secrets.{word}.*" for word in _TEMPLATES.split()),
    "**/templates/secret*.yaml",  # Helm
    "**/.ssh/*.pub",
)


def sensitive_name(path: str) -> str | None:
    """Why the file at this repository-relative path is never sent, or None. Case is ignored."""
    path = f"/{path.lower()}"
    rule = _rule(path)
    for _ in range(3):  # as in .env.bak.old~
        start = max(len(path) - 40, path.rfind("/") + 1)
        if rule or not (mark := _backup_mark().search(path, start)):
            break
        folder, _slash, name = (path := path[: mark.start()] + path[mark.end() :]).rpartition("/")
        # Emacs puts `#` before the name and Vim a dot, and people drop the dot of a hidden file.
        other = name[1:] if name[:1] in "#." else f".{name}"
        rule = _rule(path) or _rule(f"{folder}/{other}")
    return rule


def is_template(path: str) -> bool:
    """Whether a name says that the file shows what a real one would look like."""
    return not set(_TEMPLATES.split()).isdisjoint(re.split("[._-]", path.lower().split("/")[-1]))


def is_often_harmless(path: str) -> bool:
    """Whether a sensitive file of this name often holds only settings or a certificate."""
    globs = (f"**/{name}" for name in _OFTEN_HARMLESS.split())
    return sensitive_name(path) == _SETTINGS or _matches(f"/{path.lower()}", globs)


def credential_lines(path: str, data: bytes) -> dict[bytes, int]:
    """The lines of a sensitive file that set a password of no known format."""
    rules = {secret.line: secret.rule for secret in screen(data).secrets}
    any_value = sensitive_name(path) != _SETTINGS
    return {
        line.strip(): number
        for number, line in enumerate(data.split(b"\n"), 1)
        if rules.get(number) == NAMED_VALUE
        or (any_value and number not in rules and _sets_credential(line))
    }


def _sets_credential(line: bytes) -> bool:
    found = re.search(_CREDENTIAL, line)
    return bool(found and not stands_for_password(b"", found[1]))


@cache
def _backup_mark() -> re.Pattern[str]:
    return re.compile(_BACKUP)


def _rule(path: str) -> str | None:
    for literal, glob in _by_ending().get(path[-3:], []) + _by_ending()[""]:
        if literal in path and _matches(path, [glob]):
            return None if _matches(path, HARMLESS_GLOBS) else SENSITIVE_GLOBS[glob]
    return None


@cache
def _by_ending() -> dict[str, list[tuple[str, str]]]:
    """Each glob with its fixed part, which rules out most paths without a regular expression."""
    index: dict[str, list[tuple[str, str]]] = {}
    for glob in SENSITIVE_GLOBS:
        ending = "" if "*" in glob[-3:] else glob[-3:]
        index.setdefault(ending, []).append((_fixed_part(glob), glob))
    return index


def _fixed_part(glob: str) -> str:
    return max(glob[2:].split("*"), key=len)


def _matches(path: str, globs: Iterable[str]) -> bool:
    return any(
        _fixed_part(glob) in path
        and re.search(re.escape(glob[2:]).replace(r"\*", "[^/]*") + r"\Z", path)
        for glob in globs
    )
