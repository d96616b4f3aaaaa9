"""Independent Codex reviews of a git change, with evidence of what was reviewed."""

__version__ = "0.3.0"
