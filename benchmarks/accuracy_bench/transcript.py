"""Turns a request into text to read, and a written answer into a model's output."""

import json

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from accuracy_bench.model import Json, call, output_schema, tools
from support.provider import message


def render(body: Json, previous: Json | None) -> str:
    """All of a request, or what it adds to the previous one of its conversation."""
    if previous and _continues(body, previous):
        new = body["input"][len(previous["input"]) :]
        return "".join(_item(item) for item in new if not _is_from_model(item))
    parts = [_section("INSTRUCTIONS", body["instructions"])] if body.get("instructions") else []
    parts += [_tool(name, tool) for name, tool in tools(body).items()]
    if schema := output_schema(body):
        parts.append(_section("JSON SCHEMA OF THE FINAL MESSAGE", json.dumps(schema)))
    return "".join([*parts, *map(_item, body["input"])])


def parse(answer: str, body: Json) -> Json:
    """The output item for an answer. Raises ValueError for one that no hosted model could give."""
    head, _, text = answer.strip().partition("\n")
    match head.split():
        case ["final"] if text.strip():
            if schema := output_schema(body):
                errors = Draft202012Validator(schema).iter_errors(json.loads(text))
                if error := best_match(errors):
                    raise ValueError(f"{error.json_path}: {error.message[:300]}")
            return message(text)
        case ["call", name]:
            offered = tools(body)
            if name not in offered:
                raise ValueError(f"there is no tool {name} (tools: {', '.join(offered) or 'none'})")
            if offered[name]["type"] != "custom":
                json.loads(text)
            return call(offered[name], text)
    raise ValueError("the first line must be `final` or `call TOOL`, with the rest below it")


def _continues(body: Json, previous: Json) -> bool:
    return (
        body["input"][: len(previous["input"])] == previous["input"]
        and body.get("instructions") == previous.get("instructions")
        and (tools(body), output_schema(body)) == (tools(previous), output_schema(previous))
    )


def _is_from_model(item: Json) -> bool:
    return item.get("role") == "assistant" or item.get("type", "").endswith("_call")


def _tool(name: str, tool: Json) -> str:
    takes = json.dumps(tool["parameters"]) if "parameters" in tool else "plain text, not JSON"
    return _section(f"TOOL {name}", f"{tool.get('description', '')}\nInput: {takes}")


def _item(item: Json) -> str:
    if item.get("type") == "additional_tools":
        return ""
    if "output" in item:
        return _section("TOOL RESULT", _text(item["output"]))
    if "role" in item:
        return _section(f"{item['role'].upper()} MESSAGE", _text(item["content"]))
    return _section(item["type"].upper(), json.dumps(item, ensure_ascii=False))


def _text(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] if "text" in part else json.dumps(part) for part in content)


def _section(title: str, text: str) -> str:
    return f"======== {title} ========\n{text}\n\n"
