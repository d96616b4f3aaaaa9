"""Leaving the outputs out of a Jupyter notebook, with every other line at its own number."""

import json
import re

_TOKEN = re.compile(rb'"(?>(?:[^"\\\n]++|\\.)*)"|[][{}]')
_CELL_DEPTH = 3  # the notebook, its list of cells, a cell
_RUN_COUNT = rb'(?m)^ *"execution_count": (?:\d+|null),?\r?$'


def is_notebook(path: str, data: bytes) -> bool:
    """Whether a file is a whole notebook. One with conflict markers is read as plain text."""
    try:
        return path.endswith(".ipynb") and isinstance(json.loads(data)["cells"], list)
    except (ValueError, LookupError, TypeError, RecursionError):
        return False


def without_outputs(data: bytes) -> bytes:
    """Replace each cell's outputs, and the state of widgets, with their count and empty lines."""
    parts, copied = [], 0
    depth = start = level = count = 0
    name = b""
    for token in _TOKEN.finditer(data):
        if token[0] in b"[{":
            depth += 1
            if (depth, name) in ((_CELL_DEPTH + 1, b'"outputs"'), (_CELL_DEPTH, b'"widgets"')):
                start, level, count = token.start(), depth, 0
            count += bool(start) and depth == level + 1
        elif token[0] in b"]}":
            if start and depth == level:
                end = token.end() + data.startswith(b",", token.end())
                marker = (
                    b"[masked %d-outputs]" % count if count else data[start : start + 1] + token[0]
                )
                parts += [data[copied:start], marker, data[token.end() : end]]
                parts.append(b"\n" * data.count(b"\n", start, end))
                start, copied = 0, end
            depth -= 1
        name = token[0] if not start else b""
    return re.sub(_RUN_COUNT, b"", b"".join([*parts, data[copied:]]))
