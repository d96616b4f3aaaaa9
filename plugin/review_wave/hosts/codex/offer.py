"""The models that Codex offers: its catalogue, and the model in the user's own configuration."""

import os
import tomllib
from pathlib import Path
from typing import Any

from review_wave.hosts.base import USUAL_PERCENT, Model, Offer, in_family

# If a family is missing, the next nearest stands in for it.
_FAMILIES = {"sol": ("sol", "terra", "astra", "luna"), "luna": ("luna", "terra", "sol", "astra")}
# A server may drop what does not fit without saying so, so an unknown window is taken to be small.
_UNLISTED_WINDOW = 32_768


def own_settings() -> dict[str, Any]:
    """Read the user's config.toml. Codex itself reports one that is broken."""
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    try:
        return tomllib.loads((home / "config.toml").read_text("utf-8-sig"))
    except (OSError, ValueError):
        return {}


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
        which = "its first" if in_family(slug, family) else "it lists no"
        usual[family] = slug, f"{which} {family.title()} model"
    return usual
