import pytest
from pathspec import GitIgnoreSpec

from review_wave.secrets.names import HARMLESS_GLOBS, SENSITIVE_GLOBS, sensitive_name

SENSITIVE = [
    ".env",
    "api/.env.production",
    ".ENV",
    "prod.env",
    ".env-local",
    "certs/tls.key",
    "a/B.PEM",
    "id_ed25519",
    ".npmrc",
    "home/.ssh/id_work",
    ".aws/credentials",
    "infra/terraform.tfstate",
    "client_secret_12.json",
    *(".env~", "#.env#", ".envrc.local", "prod.env.bak", "id_rsa.bak", "a/.id_rsa.swp"),
    *("tls.key.OLD", ".npmrc.orig", ".netrc.save.1", "id_rsa_old", ".aws/credentials.backup"),
    *("prod.env.bak.old~", "terraform.tfstate.1700.backup", ".pgpass.~2~", ".prod.env.swo"),
    *(".token", "api_key.txt", "deploy/secrets/db_password.txt"),
    *(".env2", ".env (1)", ".env copy 2", "env.backup", "env.local", ".flaskenv", "id_rsa2"),
    *("secrets.yaml", "config/secrets.prod.yml", ".streamlit/secrets.toml", "secrets (1).json"),
    *("terraform.tfvars", "prod.auto.tfvars.json", "credentials - Copy.json", "app.env.prod"),
]
HARMLESS = [
    ".env.example",
    "api/.env.local.sample",
    "example.env",
    ".env.d.ts",
    "secrets.py",
    "src/env.py",
    "keys.go",
    ".env/lib/site.py",
    "id_rsa.pub",
    ".ssh/id_work.pub",
    "credentials",
    "docker/config.json",
    "monkey",
    ".environs",
    *("app.py.bak", "id_rsa.pub.old", "example.env~", ".envrc.example", "~", "a/.bak"),
    *("env.ts", "bin/env", "env.d.ts", "secrets.go", "secrets2.py", "secrets.md", "env.yml"),
    *("terraform.tfvars.example", "secrets.example.yaml", "chart/templates/secrets.yaml"),
]


@pytest.mark.parametrize("path", [*SENSITIVE, "new\nline/.env", "my keys/ключ.pem"])
def test_a_sensitive_name_has_a_reason(path):
    assert sensitive_name(path) in SENSITIVE_GLOBS.values()


@pytest.mark.parametrize("path", HARMLESS)
def test_templates_and_source_are_not_sensitive(path):
    assert sensitive_name(path) is None


def test_the_globs_mean_the_same_to_another_matcher():
    spec = GitIgnoreSpec.from_lines([*SENSITIVE_GLOBS, *(f"!{glob}" for glob in HARMLESS_GLOBS)])
    made = [glob[3:].replace("*", "a") for glob in [*SENSITIVE_GLOBS, *HARMLESS_GLOBS]]
    for path in [*made, *(f"deep/er/{name}" for name in made), *(f"x{name}x" for name in made)]:
        assert spec.match_file(path) == bool(sensitive_name(path)), path
