"""The floor for a wave: the same threads and turns, with nothing prepared, checked or kept.

python -IS bare_client.py JOB.json
"""

import json
import subprocess
import sys


def main(job: dict) -> None:
    server = subprocess.Popen(
        job["command"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd="/"
    )

    def ask(method: str, every: list[dict], until: bytes = b'{"id":') -> list[dict]:
        for number, params in enumerate(every):
            frame = {"id": f"{method} {number}", "method": method, "params": params}
            server.stdin.write(json.dumps(frame, ensure_ascii=False).encode() + b"\n")
            server.stdin.flush()
        replies = (json.loads(line) for line in server.stdout if line.startswith(until))
        return [next(replies) for _ in every]

    client = {"name": "bare", "version": "1"}
    ask("initialize", [{"clientInfo": client, "capabilities": {"experimentalApi": True}}])
    server.stdin.write(b'{"method":"initialized"}\n')
    started = sorted(ask("thread/start", job["threads"]), key=lambda reply: reply["id"])
    loads, turns = [], []
    for reply, path in zip(started, job["contexts"], strict=True):
        with open(path, encoding="utf-8", newline="") as file:
            text, thread = file.read(), {"threadId": reply["result"]["thread"]["id"]}
        if len(text) > 1 << 20:
            content = [{"type": "input_text", "text": text}]
            loads.append(
                thread | {"items": [{"type": "message", "role": "user", "content": content}]}
            )
            text = "Review it."
        turns.append(thread | {"input": [{"type": "text", "text": text}], **job["turn"]})
    ask("thread/inject_items", loads)
    for ending in ask("turn/start", turns if job["turn"] else [], b'{"method":"turn/completed"'):
        assert ending["params"]["turn"]["status"] == "completed", ending
    server.communicate()


with open(sys.argv[1], "rb") as source:
    main(json.load(source))
