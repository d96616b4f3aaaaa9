"""Files that are never sent, whatever they hold.

Each glob is in lower case and starts with `**/` (any folder, or none); `*` stays within one name.
"""

import re
from collections.abc import Iterable
from functools import cache

_NAMES = {
    "environment file": ".env .env.* .env-* .env_* *.env .envrc .dev.vars",
    "key file": "*.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.keytab *.kdbx secring.gpg"
    " id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk .ssh/id_* ssh_host_*_key",
    "credentials file": ".netrc _netrc .npmrc .pypirc .pgpass .my.cnf .htpasswd .git-credentials"
    " .s3cfg .vault-token .dockercfg .docker/config.json .aws/credentials .kube/config"
    " .gem/credentials .cargo/credentials.toml .codex/auth.json credentials.json"
    " .credentials.json application_default_credentials.json client_secret*.json",
    "Terraform state": "*.tfstate *.tfstate.backup",
}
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
    for glob in _by_ending().get(path[-3:], []) + _by_ending()[""]:
        if _matches(path, [glob]):
            return None if _matches(path, HARMLESS_GLOBS) else SENSITIVE_GLOBS[glob]
    return None


@cache
def _by_ending() -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for glob in SENSITIVE_GLOBS:
        index.setdefault("" if "*" in glob[-3:] else glob[-3:], []).append(glob)
    return index


def _matches(path: str, globs: Iterable[str]) -> bool:
    return any(
        glob[2:].partition("*")[0] in path
        and re.search(re.escape(glob[2:]).replace(r"\*", "[^/]*") + r"\Z", path)
        for glob in globs
    )
