"""A scripted Responses API on loopback, for the real Codex to call in place of a model."""

import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

CHECKER = "Role: checker\n"


class Request:
    """One call from Codex, as the provider received it."""

    def __init__(self, raw, headers):
        self.raw = raw
        self.headers = headers
        self.body = json.loads(raw)

    def texts(self, speaker="user"):
        messages = [item for item in self.body["input"] if item.get("role") == speaker]
        return [part.get("text", "") for item in messages for part in item.get("content", [])]

    @property
    def context(self):
        """A reviewer's context opens with its card, and a checker's with its role."""
        return next(text for text in self.texts() if text.startswith(("+++", CHECKER)))

    @property
    def role(self):
        return re.search(r"^Role: (\S+)$", self.context, re.MULTILINE)[1]

    @property
    def schema(self):
        return self.body["text"]["format"]["schema"]

    @property
    def checked_ids(self):
        """The ids of the findings that a checker is asked about."""
        row = self.schema["properties"]["checks"]["items"]
        return row["properties"]["finding"]["enum"]

    @property
    def tools(self):
        """The names of the tools on offer, wherever this model's requests put them."""
        groups = [tool for item in self.body["input"] for tool in item.get("tools", ())]
        groups += self.body.get("tools") or ()
        return [tool.get("name", tool["type"]) for g in groups for tool in g.get("tools", [g])]

    @property
    def tool_outputs(self):
        outputs = [item["output"] for item in self.body["input"] if "output" in item]
        return [o if isinstance(o, str) else "".join(p["text"] for p in o) for o in outputs]


class Reply(NamedTuple):
    body: bytes
    status: int = 200
    headers: tuple = ()


def stream(*events, headers=()):
    return Reply(b"".join(b"data: %s\n\n" % json.dumps(e).encode() for e in events), 200, headers)


def done(item):
    return {"type": "response.output_item.done", "item": item}


def message(text, **fields):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "role": "assistant", "content": content, **fields}


def completed(input_tokens=1000, output_tokens=100):
    usage = {"input_tokens": input_tokens, "output_tokens": output_tokens}
    usage["total_tokens"] = input_tokens + output_tokens
    return {"type": "response.completed", "response": {"id": "scripted", "usage": usage}}


CREATED = {"type": "response.created", "response": {"id": "scripted"}}


def say(text):
    return stream(CREATED, done(message(text)), completed())


def call(request, tool, **arguments):
    item = {"type": "function_call", "name": tool, "arguments": json.dumps(arguments)}
    item["call_id"] = f"call-{len(request.tool_outputs)}"
    return stream(CREATED, done(item), completed())


def look(request, **arguments):
    return call(request, "look", **arguments or {"list": [{}]})


def javascript(request, code):
    """A call of Codex's own `exec` tool, which a reviewer is not offered."""
    item = {"type": "custom_tool_call", "name": "exec", "input": code}
    item["call_id"] = f"call-{len(request.tool_outputs)}"
    return stream(CREATED, done(item), completed())


def http_error(status, **error):
    return Reply(json.dumps({"error": {"message": "scripted", **error}}).encode(), status)


def failed(code, text="PAYLOAD"):
    error = {"code": code, "message": text}
    return stream(CREATED, {"type": "response.failed", "response": {"id": "r", "error": error}})


def finding(signature, citation, *more, tier="high", disposition="open"):
    return {
        "signature": signature,
        "tier": tier,
        "structural": False,
        "disposition": disposition,
        "evidence": [citation, *more],
    }


def answer(request, rating=1, findings=(), readiness="complete", rationale="Scripted answer."):
    """A reviewer's answer, bound to the digests that the request's output schema demands."""
    demanded = request.schema["properties"]
    return {
        "source_sha256": demanded["source_sha256"]["enum"][0],
        "diff_sha256": demanded["diff_sha256"]["enum"][0],
        "findings": list(findings),
        "assessment": {
            "source_rating_version": 1,
            "rating": rating,
            "verification_readiness": readiness,
            "rationale": rationale,
        },
    }


def review(request, *args, **kwargs):
    return say(json.dumps(answer(request, *args, **kwargs)))


def check(id_, outcome="upheld", citation="", same_as=None, script=None, patch=None):
    said = {"finding": id_, "outcome": outcome, "citation": citation, "why": "Scripted check."}
    return said | {"same_as": same_as, "script": script, "patch": patch}


def checks(request, *args, **kwargs):
    """A checker's answer that says the same of every finding."""
    return say(json.dumps({"checks": [check(id_, *args, **kwargs) for id_ in request.checked_ids]}))


class Provider(ThreadingHTTPServer):
    """Answers each request with `script(request)`: a Reply, whose body may be a generator."""

    daemon_threads = True
    poll_seconds = 0.01
    request_kind = Request
    request_queue_size = 64

    def __init__(self, script=review, handler=None):
        super().__init__(("127.0.0.1", 0), handler or Handler)
        self.script = script
        self.requests = []
        # A checker's requests are kept apart, and answered by this.
        self.checker = checks
        self.checks = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def reply_to(self, request):
        is_check = any(text.startswith(CHECKER) for text in request.texts())
        (self.checks if is_check else self.requests).append(request)
        return (self.checker if is_check else self.script)(request)

    def handle_error(self, *request):
        if not isinstance(sys.exception(), ConnectionError):  # A host may hang up at any time.
            super().handle_error(*request)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(self.poll_seconds,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        request = self.server.request_kind(raw, self.headers)
        reply = self.server.reply_to(request)
        kind = "text/event-stream" if reply.status == 200 else "application/json"
        try:
            self.send_response(reply.status)
            for name, value in (("Content-Type", kind), *reply.headers):
                self.send_header(name, value)
            if reply.status != 200:
                self.send_header("Content-Length", str(len(reply.body)))
            self.end_headers()
            for chunk in [reply.body] if isinstance(reply.body, bytes) else reply.body:
                self.wfile.write(chunk)
        except ConnectionError:
            pass  # Codex was stopped while it waited.

    def log_message(self, *_):
        pass
