"""Finding the role cards and schemas, in a checkout and in a wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# setup.py copies them into the package when it builds a wheel.
_ROOT = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parents[1]


def resource(*parts: str) -> Path:
    """The file or folder that is at `parts` below the root of a checkout."""
    return _ROOT.joinpath(*parts)
