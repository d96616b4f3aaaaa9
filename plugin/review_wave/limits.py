"""The largest inputs that a wave accepts, in bytes unless named otherwise."""

CONTEXT = 2 * 1024 * 1024
# A snapshot that is kept and not sent. It may hold every changed file with its line numbers.
SNAPSHOT = 1024 * 1024 * 1024
METADATA = 256 * 1024
ANSWER = 128 * 1024
# Codex refuses a turn whose input has more code points than this, summed over its items.
TURN_CODE_POINTS = 1024 * 1024
# Codex echoes a context in one frame, and JSON may spend six bytes on each byte of it.
FRAME = 6 * CONTEXT + METADATA
# Records that grow with the number of changed files or findings.
RUN_RECORD = 64 * 1024 * 1024
REVIEWERS = 4
