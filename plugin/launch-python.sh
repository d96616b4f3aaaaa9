# Prints the path of a Python that is new enough. Without one, says how to get it and exits 3.

# From /, so that the repository cannot choose the interpreter (.python-version, uv.toml, .venv).
cd /

try() {
    "$@" -ISc 'import os, sys
sys.version_info < (3, 11) and sys.exit(1)
sys.stdout.buffer.write(os.fsencode(sys.executable))' && exit 0
}

for name in python3 python3.15 python3.14 python3.13 python3.12 python3.11; do
    try "$name" 2>/dev/null
done

advice='Run `brew install python` (macOS), or install uv, which fetches one:
curl -LsSf https://astral.sh/uv/install.sh | sh'
if command -v uv >/dev/null; then
    try uv run --no-project --no-python-downloads --python '>=3.11' python 2>/dev/null
    echo "review-wave: asking uv for Python 3.13 (needed once)" >&2
    try uv run --no-project --python 3.13 python
    advice='uv could not supply one. Run `uv python install 3.13`, or `brew install python` (macOS).'
fi

found=$(python3 -V 2>&1) || found="not on PATH"
printf 'review-wave: set-up failed: Python 3.11 or newer is needed, and python3 is %s.\n%s\n' \
    "$found" "$advice" >&2
exit 3
