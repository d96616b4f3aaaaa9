"""The order of a batch: greet Codex, open each thread, observe its controls, and only then ask."""

import os
import threading
import time
from collections.abc import Callable, Collection
from functools import partial
from queue import SimpleQueue
from typing import Any

from review_wave import __version__, limits
from review_wave.hosts.base import REFUSALS, Frame, Watch
from review_wave.hosts.codex import lockdown
from review_wave.hosts.codex.faults import Fault
from review_wave.hosts.codex.program import require_writable_home, supported_version
from review_wave.hosts.codex.server import Server
from review_wave.hosts.codex.turns import ToolRequest, Turn, Turns
from review_wave.processes import Interruption

TRIGGER = "Review the change in the previous message now, and answer as it instructs."
# Codex exits at once if another is setting up or writing its databases. A start costs nothing.
_PAUSES_BETWEEN_STARTS = (0.1, 0.4)
_KEY_VARIABLES = ("OPENAI_API_KEY", "CODEX_API_KEY")


def needs_preload(context: str) -> bool:
    return len(context) > limits.TURN_CODE_POINTS


class Session:
    """One app-server process and the turns that run in it."""

    def __init__(
        self, turns: list[Turn], deadline: float, interruption: Interruption, watch: Watch
    ) -> None:
        self._turns = Turns(turns)
        self._deadline, self._interruption, self._watch = deadline, interruption, watch
        self._server: Server
        self._has_started = self._is_closing = False
        self._mcp_servers: list[str] = []
        self._skills: list[str] = []
        self._workers: dict[str | None, SimpleQueue[ToolRequest | None]] = {}
        self._epoch = time.time() - time.monotonic()

    def greet(self, codex: str, settings: dict[str, Any], unwanted: Collection[str]) -> None:
        """Start Codex, and learn at no cost what it has that must be switched off by name."""
        # Dynamic tools and an empty list of environments are in the experimental API.
        wishes = {"experimentalApi": True, "optOutNotificationMethods": sorted(unwanted)}
        client = {"name": "review-wave", "version": __version__}
        hello = {"clientInfo": client, "capabilities": wishes}
        for pause in (*_PAUSES_BETWEEN_STARTS, None):
            server = self._server = Server(codex, settings)
            self._has_started = True
            server.request("initialize", hello, lambda r: supported_version(r["userAgent"]))
            server.send({"method": "initialized"})
            try:
                server.request("configRequirements/read", {}, lockdown.require_allowed, True)
                self._settle()
                break
            except Fault as fault:
                if fault.code == "app-server-exited":
                    require_writable_home()
                if not (fault.code == "app-server-exited" and pause and server.close()):
                    raise
                time.sleep(pause)
        # With a ChatGPT login this asks the backend. If that is down, the turn will say so.
        server.request("account/read", {}, _require_login, may_fail=True)
        here = lockdown.NEUTRAL_FOLDER
        server.request("config/read", {"cwd": here}, partial(self._configured, settings))
        server.request("skills/list", {"cwds": [here]}, self._note_skills)
        self._settle()

    def open_threads(self, listed: Collection[str]) -> None:
        config = lockdown.thread_config(self._mcp_servers, self._skills)
        for turn in self._turns.all:
            method, params = lockdown.thread_request(turn.task, config, turn.task.model in listed)
            self._server.request(method, params, partial(self._opened, turn))
        self._settle()
        self._turns.threads_are_open()

    def preload(self) -> None:
        """Put each context that is too long for a turn into its thread. No model is called."""
        for turn in self._turns.all:
            if needs_preload(turn.task.context):
                content = [{"type": "input_text", "text": turn.task.context}]
                items = [{"type": "message", "role": "user", "content": content}]
                params = {"threadId": turn.session, "items": items}
                self._server.request("thread/inject_items", params, partial(self._loaded, turn))
                self._server.flush()
        self._settle()

    def ask(self) -> None:
        """Start one turn for each task, and wait for all."""
        self._interruption.check()
        for turn in self._turns.all:
            turn.sent, turn.was_sent = TRIGGER if turn.was_preloaded else turn.task.context, True
            params: Frame = {"threadId": turn.session, "outputSchema": turn.task.schema}
            params["input"] = [{"type": "text", "text": turn.sent}]
            if turn.task.resume:
                params["environments"] = []  # `thread/resume` cannot say this.
            self._server.request("turn/start", params, partial(self._started, turn))
            self._server.flush()
        self._settle(lambda: all(turn.status for turn in self._turns.all))

    def close(self, check_last_frames: bool = False) -> bool:
        """End Codex and the tool workers, and say whether no process is left."""
        self._is_closing = True
        try:
            receive = self._receive if check_last_frames else None
            return not self._has_started or self._server.close(receive)
        finally:
            for queue in self._workers.values():
                queue.put(None)

    def _settle(self, also: Callable[[], bool] = lambda: True) -> None:
        def is_settled() -> bool:
            for turn in self._turns.all:
                self._watch(turn)
            return self._server.is_idle and also()

        self._server.pump(is_settled, self._receive, self._deadline, self._interruption)

    def _configured(self, settings: dict[str, Any], result: Frame) -> None:
        config = result["config"]
        lockdown.require_settings(config, settings)
        self._mcp_servers = list(config.get("mcp_servers") or ())
        provider = (config.get("model_providers") or {}).get(config.get("model_provider")) or {}
        if (name := provider.get("env_key")) and not os.environ.get(name, "").strip():
            # People do paste the key itself here, so only what looks like a name is shown.
            is_name = name.isidentifier() and name.isupper() and "_" in name
            raise Fault("codex-key-missing", name if is_name else "")

    def _note_skills(self, result: Frame) -> None:
        self._skills = [skill["name"] for folder in result["data"] for skill in folder["skills"]]

    def _opened(self, turn: Turn, opened: Frame) -> None:
        turn.controls = lockdown.require_thread(opened, turn.task)
        turn.session = opened["thread"]["id"].strip() or None
        turn.instruction_sources = tuple(map(str, opened["instructionSources"]))
        # Without the thread's id, asking for the MCP servers would start them.
        if turn.session is None:
            raise Fault("control-not-applied", "the thread has no id")
        thread = {"threadId": turn.session}
        self._server.list_all("experimentalFeature/list", thread, lockdown.require_features_off)
        self._server.list_all("mcpServerStatus/list", thread, lockdown.require_servers_off)

    def _loaded(self, turn: Turn, _result: Frame) -> None:
        turn.was_preloaded = True

    def _started(self, turn: Turn, result: Frame) -> None:
        self._turns.acknowledge(turn, result["turn"]["id"])

    def _receive(self, frame: Frame) -> None:
        request = self._turns.receive(frame, int((self._epoch + time.monotonic()) * 1000))
        if request is None:
            return
        turn = request.turn
        if turn.tool_calls <= sum(tool.max_calls for tool in turn.task.tools) + REFUSALS:
            if turn.session not in self._workers:
                queue = self._workers[turn.session] = SimpleQueue()
                threading.Thread(target=self._serve, args=(queue,), daemon=True).start()
            self._workers[turn.session].put(request)
        elif turn.failure is None:
            turn.failure = Fault("tool-budget-ignored")
            params = {"threadId": turn.session, "turnId": turn.turn_id}
            # The turn may have ended by itself in the meantime.
            self._server.request("turn/interrupt", params, lambda _: None, may_fail=True)

    def _serve(self, queue: "SimpleQueue[ToolRequest | None]") -> None:
        while (request := queue.get()) and not self._is_closing:
            call = request.tool.answer(request.arguments)
            request.turn.calls.append(call)
            request.turn.replies[request.call_id] = call.answer
            content = [{"type": "inputText", "text": call.answer}]
            result = {"success": call.success, "contentItems": content}
            self._server.send({"id": request.id, "result": result})


def _require_login(result: Frame) -> None:
    if result["account"] is not None or not result["requiresOpenaiAuth"]:
        return
    for name in filter(os.environ.get, _KEY_VARIABLES):
        step = f"Run `printenv {name} | codex login --with-api-key`, or `codex login`."
        raise Fault("codex-login-missing", f"it does not take {name} as a login", step=step)
    raise Fault("codex-login-missing")
