"""Talking to the Codex command line."""
