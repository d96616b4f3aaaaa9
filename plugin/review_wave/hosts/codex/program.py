"""Finding and starting Codex, and asking it for its version, models and notifications."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from review_wave import files
from review_wave.errors import Stopped
from review_wave.hosts.base import USUAL_PERCENT, Model, Offer, in_family
from review_wave.hosts.codex.faults import UPDATE
from review_wave.hosts.codex.lockdown import NEUTRAL_FOLDER, overrides
from review_wave.hosts.faults import REPORT
from review_wave.secrets import screen
from review_wave.text import one_line

# Before this, a reviewer is offered tools that read skills, whatever we switch off.
OLDEST = (0, 157, 0)
INSTALL = "Install it with `npm install -g @openai/codex`, then sign in with `codex login`."
# If a family is missing, the next nearest stands in for it.
_FAMILIES = {"sol": ("sol", "terra", "astra", "luna"), "luna": ("luna", "terra", "sol", "astra")}
# A server may drop what does not fit without saying so, so an unknown window is taken to be small.
_UNLISTED_WINDOW = 32_768
_PAYERS = {
    b"using ChatGPT": "your ChatGPT plan",
    b"API key": "the API key that it is signed in with, billed by the token",
}


def find_codex(chosen: str | None) -> str:
    if found := shutil.which(chosen or "codex"):
        return os.path.abspath(found)
    where = f"at {chosen}" if chosen else "on PATH"
    raise Stopped("codex-missing", f"There is no Codex program {where}.", INSTALL)


def supported_version(banner: str) -> str:
    """The version in `codex --version` or in the server's user agent, if it is new enough."""
    found = re.search(r"(\d{1,9})\.(\d{1,9})\.(\d{1,9})", banner)
    if not found or tuple(map(int, found.groups())) < OLDEST:
        seen = f"This is Codex {found[0]}" if found else "This Codex states no version"
        needed = ".".join(map(str, OLDEST))
        raise Stopped("codex-too-old", f"{seen}; review-wave needs {needed} or later.", UPDATE)
    return found[0]


def start(
    argv: list[str], folder: Path | str, stderr: int, variables: dict[str, str] | None = None
) -> "subprocess.Popen[bytes]":
    """Codex on unbuffered pipes and in a session of its own, for `processes.stop` to end."""
    try:
        return subprocess.Popen(
            argv,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            bufsize=0,
            cwd=folder,
            env=environment() | (variables or {}),
            start_new_session=True,
        )
    except OSError as error:
        message = f"{argv[0]} did not start: {error.strerror}."
        raise Stopped("codex-unusable", message, UPDATE) from None


def environment() -> dict[str, str]:
    """The user's environment, with a relative CODEX_HOME still meaning the same folder."""
    home = os.environ.get("CODEX_HOME")
    return dict(os.environ) | ({"CODEX_HOME": os.path.abspath(home)} if home else {})


def require_writable_home() -> None:
    """Name a common reason why the server exits at once: it cannot open its databases."""
    home = environment().get("CODEX_HOME") or Path.home() / ".codex"
    try:
        tempfile.TemporaryFile(dir=home if os.path.exists(home) else Path(home).parent).close()
    except OSError as error:
        raise Stopped(
            "codex-home-read-only",
            f"Codex cannot write to its home, {home}: {error.strerror}.",
            "Run review-wave outside the sandbox that it is in, or make that folder writable.",
        ) from None


def ask(codex: str, *arguments: str, stderr: int = subprocess.PIPE) -> bytes:
    """Give the output of a Codex command that calls no model."""
    command = f"`codex {shlex.join(arguments)}`"
    try:
        done = subprocess.run(
            [codex, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            cwd=NEUTRAL_FOLDER,
            env=environment(),
            timeout=30,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Stopped("codex-unusable", f"{command} did not run: {error}.", UPDATE) from None
    if done.returncode:
        # The lines after the first may quote the user's configuration.
        lines = screen(done.stderr or b"").data.decode(errors="replace").splitlines()
        said = next((line for line in lines if line.lower().startswith("error")), "")
        raise Stopped(
            "codex-unusable",
            f"{command} exited with {done.returncode}. {one_line(said[:300])}".rstrip(". ") + ".",
            f"Run {command} to see why.",
        )
    return done.stdout


def installed_version(codex: str) -> str:
    # A wrapper may first print a banner, with a version of its own.
    said = ask(codex, "--version").decode(errors="replace")
    return supported_version(said.rpartition("codex-cli ")[2])


def catalogue(codex: str, provider: str | None) -> list[dict[str, Any]]:
    """Give Codex's entry for each model that it knows. This fails on a broken configuration."""
    chosen = overrides({"model_provider": provider} if provider else {})
    try:
        said = ask(codex, "debug", "models", *chosen)
        return [dict(e) for e in json.loads(re.sub(rb"\A([^{\n].*\n|\n)*", b"", said))["models"]]
    except (ValueError, KeyError, TypeError):
        raise no_catalogue() from None


def no_catalogue() -> Stopped:
    return Stopped("codex-unusable", "`codex debug models` printed no model catalogue.", UPDATE)


def notifications(codex: str, version: str) -> set[str]:
    """Name the notifications in this version's generated schema, which is read only once."""
    kept = files.user_folder("XDG_CACHE_HOME", ".cache") / f"codex-{version}-notifications"
    with suppress(OSError, ValueError):
        if methods := set(kept.read_text().split()):
            return methods
    with tempfile.TemporaryDirectory(prefix="review-wave-") as out:
        ask(codex, "app-server", "generate-json-schema", "--experimental", "--out", out)
        try:
            variants = json.loads(Path(out, "ServerNotification.json").read_bytes())["oneOf"]
            methods = {str(variant["properties"]["method"]["enum"][0]) for variant in variants}
        except (OSError, ValueError, LookupError, TypeError):
            message = "The protocol schema of this Codex cannot be read."
            raise Stopped("codex-unusable", message, REPORT) from None
    with suppress(OSError):
        files.write(kept, "\n".join(sorted(methods)).encode())
    return methods


def own_settings() -> dict[str, Any]:
    """Read the user's config.toml. Codex itself reports one that is broken."""
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    try:
        return tomllib.loads((home / "config.toml").read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}


def payer(codex: str, own: dict[str, Any], provider: str | None) -> str:
    name = provider or own.get("model_provider", "openai")
    table = own.get("model_providers", {}).get(name, {})
    if name != "openai" and not table.get("requires_openai_auth"):
        return f"your account with the provider {name}"
    with suppress(Stopped):
        said = ask(codex, "login", "status", stderr=subprocess.STDOUT)
        return next((account for words, account in _PAYERS.items() if words in said), "")
    return ""


def offer(catalogue: list[dict[str, Any]], own: dict[str, Any], provider: str | None) -> Offer:
    models = [_model(e) for e in catalogue if e["visibility"] == "list" and e.get("context_window")]
    own_provider = own.get("model_provider", "openai")
    if (provider or own_provider) == "openai":
        slugs = tuple(model.slug for model in models)
        return Offer(tuple(models), _usual(models), None, slugs)
    if provider not in (None, own_provider) or not (name := str(own.get("model", ""))):
        return Offer(tuple(models), _usual(models), _UNLISTED_WINDOW)
    if window := int(own.get("model_context_window", 0)):
        models = [m for m in models if m.slug != name] + [
            Model(name, window, window, USUAL_PERCENT)
        ]
    usual = dict.fromkeys(_FAMILIES, (name, f"your Codex configuration's model for {own_provider}"))
    return Offer(tuple(models), usual, _UNLISTED_WINDOW, (name,))


def _model(entry: dict[str, Any]) -> Model:
    return Model(
        str(entry["slug"]),
        int(entry["context_window"]),
        int(entry.get("max_context_window") or entry["context_window"]),
        int(entry.get("effective_context_window_percent", USUAL_PERCENT)),
        tuple(level["effort"] for level in entry.get("supported_reasoning_levels") or ()),
    )


def _usual(models: list[Model]) -> dict[str, tuple[str, str]]:
    usual = {}
    for family, nearest in _FAMILIES.items():
        slug = [*(m for f in nearest for m in models if in_family(m.slug, f)), *models][0].slug
        which = "the default" if in_family(slug, family) else "it lists no"
        usual[family] = slug, f"{which} {family.title()} model"
    return usual
