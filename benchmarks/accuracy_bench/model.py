"""A scratch Codex whose model is a function, and a count of what Codex sends to it."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

from accuracy_bench.reviews import Usage
from support.machine import Machine
from support.provider import CREATED, Provider, Reply, Request, completed, done, message, stream

Json = dict[str, Any]
# Given a conversation's id and a request's body, a model returns one output item.
Model = Callable[[str, Json], Json]

DAY = 86_400
BYTES_PER_TOKEN = 4
CONFIG = """\
model_provider = "relay"
[model_providers.relay]
name = "relay"
base_url = "{url}"
request_max_retries = 0
stream_max_retries = 0
stream_idle_timeout_ms = {idle}
[analytics]
enabled = false
[features]
plugins = false
"""


@dataclass
class Traffic:
    """The bytes of each request and of the text of each answer, by conversation, in order."""

    sent: dict[str, list[int]] = field(default_factory=dict)
    received: dict[str, list[int]] = field(default_factory=dict)

    @property
    def first(self) -> int:
        return sum(sizes[0] for sizes in self.sent.values())

    @property
    def conversations(self) -> tuple[Usage, ...]:
        """Estimate tokens. Each request but the last is resent in the next, and so is cached."""
        return tuple(
            Usage(
                input=sum(sizes) // BYTES_PER_TOKEN,
                cached=sum(sizes[:-1]) // BYTES_PER_TOKEN,
                output=sum(self.received.get(thread, ())) // BYTES_PER_TOKEN,
                requests=len(sizes),
            )
            for thread, sizes in self.sent.items()
        )


class PatientProvider(Provider):
    """Answers a checker like any other, and seldom wakes, since a relay keeps many waiting."""

    poll_seconds = 0.25

    def reply_to(self, request: Request) -> Reply:
        return self.script(request)


@contextmanager
def scratch_codex(folder: Path, model: Model) -> Iterator[tuple[dict[str, str], Traffic]]:
    """Give the environment in which `codex` talks to this model, and the running count."""
    traffic = Traffic()

    def events(request: Request) -> Iterator[bytes]:
        thread = request.headers["thread-id"] or request.body["prompt_cache_key"]
        sizes = traffic.sent.setdefault(thread, [])
        cached = sizes[-1] if sizes else 0
        sizes.append(len(request.raw))
        yield stream(CREATED).body
        item = model(thread, request.body)
        size = len(_visible(item).encode(errors="replace"))
        traffic.received.setdefault(thread, []).append(size)
        end = completed(len(request.raw) // BYTES_PER_TOKEN, size // BYTES_PER_TOKEN)
        details = {"cached_tokens": min(cached, len(request.raw)) // BYTES_PER_TOKEN}
        end["response"]["usage"]["input_tokens_details"] = details
        yield stream(done(item), end).body

    with PatientProvider(lambda request: Reply(events(request))) as provider:
        machine = Machine(folder, provider.url)
        config = CONFIG.format(url=provider.url, idle=DAY * 1000)
        (machine.codex_home / "config.toml").write_text(config)
        yield {k: v for k, v in machine.env.items() if k != "PYTHONPATH"}, traffic


def _visible(item: Json) -> str:
    if item["type"] == "message":
        return "".join(part["text"] for part in item["content"])
    return item.get("arguments") or item.get("input", "")


def output_schema(body: Json) -> Json | None:
    return (body.get("text") or {}).get("format", {}).get("schema")


def tools(body: Json) -> dict[str, Json]:
    """The tools that a request offers, by the name that an answer calls them."""
    offered = [tool for holder in (body, *body["input"]) for tool in holder.get("tools") or ()]
    found = {}
    for tool in offered:
        if tool["type"] != "namespace":
            found[tool.get("name", tool["type"])] = tool
        elif tool["name"] == "functions":
            found |= {inner["name"]: inner for inner in tool["tools"]}
        else:
            for inner in tool["tools"]:
                found[f"{tool['name']}.{inner['name']}"] = inner | {"namespace": tool["name"]}
    return found


def call(tool: Json, text: str) -> Json:
    item = {key: tool[key] for key in ("name", "namespace") if key in tool}
    item["call_id"] = f"call_{uuid4().hex[:24]}"
    if tool["type"] == "custom":
        return item | {"type": "custom_tool_call", "input": text}
    return item | {"type": "function_call", "arguments": text}


def finds_nothing(_: str, body: Json) -> Json:
    """A model that at once gives the emptiest answer that the request allows."""
    schema = output_schema(body)
    return message(json.dumps(_emptiest(schema)) if schema else "No findings.")


def _emptiest(schema: Json) -> object:
    if "enum" in schema:
        return "complete" if "complete" in schema["enum"] else schema["enum"][0]
    if "anyOf" in schema:
        return _emptiest(schema["anyOf"][0])
    kind = schema["type"] if isinstance(schema["type"], str) else schema["type"][0]
    if kind == "object":
        return {key: _emptiest(value) for key, value in schema["properties"].items()}
    return {"array": [], "string": "Scripted.", "boolean": False, "null": None}.get(kind, 1)
