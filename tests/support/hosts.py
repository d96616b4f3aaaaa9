"""The real Claude Code and Codex as hosts of the plugin, and a skill as they deliver it."""

import json
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

from support.machine import ROOT
from support.repos import Repo

# One worker has them all, so that the plugin is installed and set up once.
HOSTED = [pytest.mark.npm, pytest.mark.xdist_group("plugin")]


def program(name):
    return Path(os.environ["REVIEW_WAVE_TEST_NPM_BIN"], name)


def publish(folder):
    """A git repository that holds the checkout as it stands."""
    repo = Repo(folder)
    for name in (
        ".claude-plugin",
        ".codex-plugin",
        "agents",
        "bin",
        "hooks",
        "native",
        "plugin",
        "requirements",
        "roles",
        "shared",
        "skills",
    ):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    repo.commit()
    return repo


def confined(url):
    """Variables that send a host's calls to its maker to our own server, which refuses them."""
    proxy = url.removesuffix("/v1")
    return {"HTTPS_PROXY": proxy, "HTTP_PROXY": proxy, "NO_PROXY": "127.0.0.1"}


def succeed(*argv, env, cwd="/"):
    done = subprocess.run(
        argv,
        env=env,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Skill:
    """A skill's text. Commands come from its code blocks, with only the capitals filled in."""

    def __init__(self, text):
        self.text = text

    def block(self, kind, holding):
        blocks = re.findall(rf"```{kind}\n(.*?)\n *```", self.text, re.DOTALL)
        (found,) = {block.strip() for block in blocks if holding in block}
        return found

    def command(self, holding, **values):
        return fill(self.block("bash", holding), **values)


def fill(template, **values):
    return re.sub(r"\b[A-Z]+\b", lambda word: str(values.get(word[0], word[0])), template).strip()


class Claude:
    """One session of Claude Code.

    `calls` has every tool call of the main agent, and `asked` every one that was put to the user.
    """

    def __init__(self, env, cwd, messages):
        self.env, self.cwd, self.messages = env, cwd, messages
        self.calls, self.asked = [], []

    def turn(
        self,
        prompt,
        *agents,
        allows=lambda call: False,
        options=(),
        mode="default",
        then=(),
        wakings=0,
    ):
        """The test is the user, and `allows` answers permission prompts. With None, nobody is.

        Each of `then` is typed when a turn ends. A command in the background adds a turn, and
        so does each of the `wakings` that a hook is to cause.
        """
        self.messages.agents = list(agents)
        argv = [program("claude"), "-p", "--verbose", "--permission-mode", mode, *options]
        argv += ["--input-format", "stream-json", "--output-format", "stream-json"]
        argv += ["--permission-prompt-tool", "stdio"] if allows else []
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(argv, cwd=self.cwd, env=self.env, **pipes) as process:
            (deadline := threading.Timer(240, process.kill)).start()
            try:
                result = self._converse(process, [prompt, *then], allows, wakings)
            finally:
                deadline.cancel()
        if self.messages.failures:
            raise self.messages.failures[0]
        assert result and not self.messages.agents and not self.messages.waiting, result
        self.denied = [
            _subject(d["tool_name"], d["tool_input"]) for d in result["permission_denials"]
        ]
        return result["result"]

    def _converse(self, process, prompts, allows, wakings):
        def send(**message):
            print(json.dumps(message), file=process.stdin, flush=True)

        def type_next():
            send(type="user", message={"role": "user", "content": prompts.pop(0)})

        type_next()
        result, turns = None, len(prompts) + 1 + wakings
        for event in map(json.loads, process.stdout):
            if event["type"] == "result":
                result, turns = event, turns - 1
                if prompts:
                    type_next()
                elif not turns:
                    process.stdin.close()
            elif event["type"] == "assistant" and not event.get("parent_tool_use_id"):
                used = [b for b in event["message"]["content"] if b["type"] == "tool_use"]
                turns += sum(bool(block["input"].get("run_in_background")) for block in used)
                self.calls += [_subject(block["name"], block["input"]) for block in used]
            elif event["type"] == "control_request":
                given = event["request"]["input"]
                self.asked.append(call := _subject(event["request"]["tool_name"], given))
                if questions := given.get("questions"):
                    given["answers"] = {q["question"]: q["options"][0]["label"] for q in questions}
                answer = {"behavior": "deny", "message": "The user said no."}
                if allows(call):
                    answer = {"behavior": "allow", "updatedInput": given}
                reply = {"subtype": "success", "request_id": event["request_id"]}
                send(type="control_response", response=reply | {"response": answer})
        return result


def _subject(tool, given):
    return given.get("command") or given.get("file_path") or tool
