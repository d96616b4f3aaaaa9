"""Claude Code as a host: `claude -p`, with nothing of its own switched on."""
