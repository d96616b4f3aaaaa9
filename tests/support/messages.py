"""A scripted Messages API on loopback, for the real Claude Code to call in place of a model."""

import json
import uuid

from support.provider import Provider, Reply, Request


def text_of(content):
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text", "") for block in content)


class MessagesRequest(Request):
    """One call from Claude Code, as the provider received it."""

    def texts(self, speaker="user"):
        return [text_of(m["content"]) for m in self.body["messages"] if m["role"] == speaker]

    @property
    def tools(self):
        return [tool["name"] for tool in self.body["tools"] if not tool.get("defer_loading")]

    @property
    def schema(self):
        return self.body["tools"][-1]["input_schema"]["properties"]["answer"]

    @property
    def tool_outputs(self):
        return self.texts()[1:]


def output(**keys):
    """A response that calls a reviewer's tools or gives its answer."""
    return event_stream(f"toolu_{uuid.uuid4().hex}", ("StructuredOutput", keys))


def event_stream(call, step, stop_reason=None, more=()):
    """`step` is the final text, or a tool's name and input. `more` follow in the same response."""
    usage = {"input_tokens": 10, "output_tokens": 10}
    start = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant"}
    stop = {"stop_reason": stop_reason or ("end_turn" if isinstance(step, str) else "tool_use")}
    message = start | {"model": "scripted", "content": [], "usage": usage}
    events = [("message_start", {"message": message})]
    for index, each in enumerate((step, *more)):
        if isinstance(each, str):
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": each}
        else:
            block = {"type": "tool_use", "id": call + "x" * index, "name": each[0], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(each[1])}
        events += [
            ("content_block_start", {"index": index, "content_block": block}),
            ("content_block_delta", {"index": index, "delta": delta}),
            ("content_block_stop", {"index": index}),
        ]
    events += [("message_delta", {"delta": stop, "usage": usage}), ("message_stop", {})]
    lines = (f"event: {k}\ndata: {json.dumps({'type': k, **v})}\n\n" for k, v in events)
    return Reply("".join(lines).encode())


class Conversation:
    """What the host has shown one agent by its first turn."""

    def __init__(self, body):
        self.system = text_of(body.get("system", ""))
        self.prompt = "\n".join(text_of(message["content"]) for message in body["messages"])
        self.tools = {tool["name"]: tool for tool in body.get("tools", ())}


class Messages(Provider):
    """Each new conversation is played by the next of `agents`.

    An agent is a generator function of a Conversation. It yields a tool's name and input, is sent
    the tool's output, and returns its final text. What it raises is kept in `failures`.
    """

    request_kind = MessagesRequest

    def __init__(self):
        super().__init__(self._answer)
        self.url = self.url.removesuffix("/v1")
        self.agents, self.failures, self.waiting = [], [], {}

    def _answer(self, request):
        if "max_tokens" not in request.body:  # A count of tokens, which the host can estimate.
            return Reply(b"{}", 404)
        blocks = [b for m in request.body["messages"] for b in m["content"] if isinstance(b, dict)]
        result = next((b for b in blocks if b.get("tool_use_id") in self.waiting), None)
        try:
            if result:
                agent = self.waiting.pop(result["tool_use_id"])
                step = agent.send(text_of(result["content"]))
            else:
                assert self.agents, f"Nobody is left to answer {str(blocks[-1:])[:1500]}"
                agent = self.agents.pop(0)(Conversation(request.body))
                step = next(agent)
        except StopIteration as end:
            return event_stream("", end.value or "Done.")
        except Exception as failure:
            self.failures.append(failure)
            return event_stream("", "The script failed.")
        self.waiting[call := f"toolu_{uuid.uuid4().hex}"] = agent
        return event_stream(call, step)
