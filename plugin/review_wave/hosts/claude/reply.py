"""What a model's response asks for or answers. Pure.

Nothing forces a response into the shape that was asked for, so any form with one meaning counts.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from review_wave import records
from review_wave.hosts.base import Task, Tool
from review_wave.hosts.claude.faults import Fault
from review_wave.hosts.claude.lockdown import OUTPUT_TOOL

_FENCED = re.compile(r"^```(?:json)?[ \r]*\n(.*?)^```", re.DOTALL | re.MULTILINE)


def meaning(task: Task, blocks: Sequence[tuple[str, str]]) -> list[tuple[Tool, object]] | str:
    """Give the calls to serve, or else the answer. Raises Fault if there is neither.

    Each block is a tool's name and its input as JSON, or an empty name and text.
    """
    tools = {tool.name: tool for tool in task.tools}
    if not (made := [(name, _decoded(text)) for name, text in blocks if name]):
        text = "".join(text for _, text in blocks)
        fenced = _FENCED.findall(text)
        made = [(OUTPUT_TOOL, _decoded(fenced[0] if len(fenced) == 1 else text))]
    parts = [
        part
        for name, value in made
        for part in (_parts(task, value) if name == OUTPUT_TOOL else [(name, value)])
    ]
    # An answer that comes with a call was written without the call's result.
    if calls := [(tools[name], value) for name, value in parts if name in tools]:
        return calls
    if not parts or any(name != OUTPUT_TOOL for name, _ in parts):
        raise Fault("answer-missing")
    if any(part != parts[0] for part in parts):
        raise Fault("answer-ambiguous")
    return json.dumps(parts[0][1], ensure_ascii=False)


def _parts(task: Task, value: Any) -> Iterator[tuple[str, object]]:
    """Split an output into calls and an answer, whatever key the answer is wrapped in."""
    while isinstance(value, dict):
        for tool in task.tools:
            arguments = _decoded(value.pop(tool.name, None))
            # A model may fill an unused key with empty lists.
            if any(arguments.values()) if isinstance(arguments, dict) else arguments:
                yield tool.name, arguments
        if len(value) != 1 or value.keys() <= task.schema.get("properties", {}).keys():
            yield from [(OUTPUT_TOOL, value)] if value else []
            return
        value = _decoded(*value.values())


def _decoded(value: object) -> object:
    """Give the value that a string holds as JSON, and anything else as it is."""
    try:
        return records.parse(value) if isinstance(value, str) else value
    except records.RepeatedKey:
        raise Fault("answer-repeats-key") from None
    except ValueError:
        return value
