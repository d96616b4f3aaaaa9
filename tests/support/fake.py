"""Hosts that answer from the provider's scripts in this process, and commands run on them."""

import io
import json
import os
import signal
import sys
import time
import uuid
from contextlib import chdir
from functools import cache
from unittest import mock

from review_wave import cli, hosts
from review_wave.cli import boundary, scripts
from review_wave.errors import ReviewWaveError
from review_wave.hosts.base import Batch, Model, Offer, Outcome
from review_wave.hosts.claude import lockdown
from review_wave.hosts.claude.host import Claude
from review_wave.hosts.codex import program
from review_wave.hosts.codex.faults import failed_turn
from review_wave.hosts.codex.host import Codex
from review_wave.hosts.codex.session import needs_preload
from review_wave.records.evidence import Usage
from review_wave.workflow.review import Reviewing
from support.provider import Request


class Scripted:
    """Runs each task against `provider`, with requests and replies as Codex would have them."""

    provider = None
    observed_late = unobserved = None

    def run(self, tasks, timeout, interruption, watch, ready):
        batch = Batch([Outcome(task) for task in tasks], switched_off=("shell_tool",))
        batch.observed_late, batch.unobserved = self.observed_late, self.unobserved
        try:
            batch.version = self.version()
            for outcome in batch.outcomes if ready(batch.outcomes) else ():
                self.converse(outcome)
                watch(outcome)
        except ReviewWaveError as error:
            batch.failure = error
        return batch

    def converse(self, outcome):
        task, said = outcome.task, [{"role": "user", "content": [{"text": outcome.task.context}]}]
        outcome.controls = self.controls(task.model, task.effort)[0]
        outcome.session, outcome.turn_id = str(uuid.uuid4()), "turn"
        outcome.was_sent, outcome.started_at_ms = True, int(time.time() * 1000)
        outcome.was_preloaded = isinstance(self, Codex) and needs_preload(task.context)
        body = {"model": task.model, "reasoning": {"effort": task.effort}, "input": said}
        body |= {"text": {"format": {"schema": task.schema}}}
        body |= {"tools": [{"type": "function", "name": tool.name} for tool in task.tools]}
        while not outcome.status:
            request = Request(
                json.dumps(body, ensure_ascii=False).encode(), {"host": self.tables[0]}
            )
            reply = self.provider.reply_to(request)
            if reply.status != 200:
                kind = {"httpConnectionFailed": {"httpStatusCode": reply.status}}
                error = {"codexErrorInfo": kind, "message": reply.body.decode()}
                outcome.status, outcome.failure = "failed", failed_turn(error)
                break
            _, done, end = (json.loads(row[6:]) for row in reply.body.split(b"\n\n")[:-1])
            used, item = end["response"]["usage"], done["item"]
            outcome.usage += Usage(**{key: used[key] for key in ("input_tokens", "output_tokens")})
            if item["type"] == "message":
                outcome.status, outcome.answer = "completed", item["content"][0]["text"]
            else:
                (tool,) = (tool for tool in task.tools if tool.name == item["name"])
                outcome.calls.append(call := tool.answer(json.loads(item["arguments"])))
                said += [item, {"output": call.answer}]
        outcome.finished_at_ms = int(time.time() * 1000)


class FakeCodex(Scripted, Codex):
    """It lists the real Codex's models, so a test may also start the real one."""

    def version(self):
        return _asked(os.path.realpath(self._program))[0]

    @property
    def _catalogue(self):
        return _asked(os.path.realpath(self._program))[1]


class FakeClaude(Scripted, Claude):
    observed_late, unobserved = lockdown.OBSERVED_LATE, lockdown.UNOBSERVED

    def version(self):
        return "1.0.0"

    def offer(self):
        usual = dict.fromkeys(("sol", "luna"), ("scripted", "its only model"))
        return Offer((Model("scripted", 200_000, 200_000, 95),), usual)


@cache
def _asked(codex):
    return program.installed_version(codex), program.catalogue(codex, None)


class InProcess:
    """One finished command, in the shape of the process that it stands in for."""

    def __init__(self, machine, args, feed, cwd, script=None):
        out, err = io.BytesIO(), io.BytesIO()
        out.close = err.close = lambda: None
        streams = {"stdin": io.BytesIO((feed or "").encode()), "stdout": out, "stderr": err}
        streams = {name: io.TextIOWrapper(data, "utf-8") for name, data in streams.items()}
        known = {"codex": FakeCodex} | ({"claude": FakeClaude} if machine.has_claude else {})
        handler = signal.getsignal(signal.SIGTERM)
        boundary.cleared_here.cache_clear()
        with (
            chdir(cwd),
            mock.patch.dict(os.environ, machine.env, clear=True),
            mock.patch.dict(hosts.HOSTS, known if machine.provider else {}),
            mock.patch.object(Scripted, "provider", machine.provider),
            mock.patch.object(Reviewing, "detach", _detach),
            mock.patch.object(boundary, "_internal", _raise),
            mock.patch("tempfile.tempdir", None),
            mock.patch.multiple(sys, argv=["review-wave", *map(str, args)], **streams),
        ):
            try:
                name = script and script.removesuffix(".py").replace("-", "_")
                getattr(scripts, name)() if script else cli.main()
            except SystemExit as end:
                self.returncode = end.code
            finally:
                sys.stdout.flush()
                sys.stderr.flush()
                signal.signal(signal.SIGTERM, handler)
        self._printed = out.getvalue().decode(), err.getvalue().decode()

    def communicate(self, *_, **__):
        return self._printed

    def kill(self):
        pass


def _detach(reviewing, *approval):
    """Stand in for a daemon that has ended by the time that anyone looks."""
    reviewing.run(*approval)
    return True


def _raise(error):
    raise error
