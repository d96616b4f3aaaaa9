"""The order of a wave: open every thread, observe its controls, preload, and only then ask."""

import threading
import time
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import NamedTuple

from review_wave.hosts.codex import lockdown
from review_wave.hosts.codex.faults import Fault
from review_wave.hosts.codex.frames import Frame
from review_wave.hosts.codex.host import Host
from review_wave.hosts.codex.turns import ToolRequest, Turn, Turns
from review_wave.processes import Interruption

TRIGGER = "Review the change in the previous message now, and answer as it instructs."
# Each call resends the conversation, so a model that ignores this many refusals is cut off.
REFUSALS = 100


class ToolBox(NamedTuple):
    definitions: list[Frame]
    max_calls: int
    # Takes the role, the tool and its arguments; runs off the protocol loop, and never raises.
    answer: Callable[[str, str, object], tuple[bool, str]]


class Session:
    def __init__(
        self,
        host: Host,
        turns: list[Turn],
        tools: ToolBox | None,
        deadline: float,
        interruption: Interruption,
    ) -> None:
        self._host, self._tools = host, tools
        self._turns = Turns(turns, has_tools=tools is not None)
        self._deadline, self._interruption = deadline, interruption
        self._workers: dict[str, SimpleQueue[ToolRequest | None]] = {}
        self._is_closing = False
        self._epoch = time.time() - time.monotonic()

    def greet(self) -> None:
        self._host.greet(self._receive, self._deadline, self._interruption)

    def open_threads(self) -> None:
        shared = lockdown.thread_config(self._host.mcp_servers, self._host.skills)
        tools = self._tools.definitions if self._tools else []
        for turn in self._turns.all:
            params = lockdown.thread_params(turn.model, turn.effort, turn.window, shared, tools)
            self._host.server.request("thread/start", params, partial(self._opened, turn))
        self._settle()
        self._turns.threads_are_open()

    def preload(self) -> None:
        for turn in self._turns.all:
            if turn.needs_preload:
                content = [{"type": "input_text", "text": turn.context.decode()}]
                items = [{"type": "message", "role": "user", "content": content}]
                params = {"threadId": turn.thread_id, "items": items}
                self._host.server.request(
                    "thread/inject_items", params, partial(self._loaded, turn)
                )
                self._host.server.flush()
        self._settle()

    def review(self, output_schema: Frame, observe: Callable[[], None]) -> None:
        """Start one turn for each reviewer and wait for all. `observe` sees their progress."""
        self._interruption.check()
        for turn in self._turns.all:
            turn.sent = TRIGGER if turn.preloaded else turn.context.decode()
            params: Frame = {"threadId": turn.thread_id, "outputSchema": output_schema}
            params["input"] = [{"type": "text", "text": turn.sent}]
            self._host.server.request("turn/start", params, partial(self._started, turn))
            self._host.server.flush()

        def is_over() -> bool:
            observe()
            return self._host.server.is_idle and all(turn.status for turn in self._turns.all)

        self._host.server.pump(is_over, self._receive, self._deadline, self._interruption)

    def close(self, check_last_frames: bool = False) -> bool:
        """End Codex and the tool workers; True if no process is left."""
        self._is_closing = True
        try:
            return self._host.server.close(self._receive if check_last_frames else None)
        finally:
            for queue in self._workers.values():
                queue.put(None)

    def _settle(self) -> None:
        server = self._host.server
        server.pump(lambda: server.is_idle, self._receive, self._deadline, self._interruption)

    def _opened(self, turn: Turn, started: Frame) -> None:
        turn.controls = lockdown.require_thread(started, (turn.model, turn.effort))
        turn.thread_id = started["thread"]["id"].strip() or None
        turn.instruction_sources = tuple(map(str, started["instructionSources"]))
        # Without the thread's id, asking for the MCP servers would start them.
        if turn.thread_id is None:
            raise Fault("control-not-applied", "the thread has no id")
        thread = {"threadId": turn.thread_id}
        self._host.list_all("experimentalFeature/list", thread, lockdown.require_features_off)
        self._host.list_all("mcpServerStatus/list", thread, lockdown.require_servers_off)

    def _loaded(self, turn: Turn, _result: Frame) -> None:
        turn.preloaded = True

    def _started(self, turn: Turn, result: Frame) -> None:
        self._turns.acknowledge(turn, result["turn"]["id"])

    def _receive(self, frame: Frame) -> None:
        request = self._turns.receive(frame, int((self._epoch + time.monotonic()) * 1000))
        if request is None or self._tools is None:
            return
        turn = request.turn
        if turn.tool_calls <= self._tools.max_calls + REFUSALS:
            if turn.role not in self._workers:
                queue = self._workers[turn.role] = SimpleQueue()
                threading.Thread(target=self._serve, args=(self._tools, queue), daemon=True).start()
            self._workers[turn.role].put(request)
        elif turn.fault is None:
            turn.fault = Fault("tool-budget-ignored")
            params = {"threadId": turn.thread_id, "turnId": turn.turn_id}
            # The turn may have ended by itself in the meantime.
            self._host.server.request("turn/interrupt", params, lambda _: None, may_fail=True)

    def _serve(self, tools: ToolBox, queue: "SimpleQueue[ToolRequest | None]") -> None:
        while (request := queue.get()) and not self._is_closing:
            success, text = tools.answer(request.turn.role, request.tool, request.arguments)
            result = {"success": success, "contentItems": [{"type": "inputText", "text": text}]}
            self._host.server.send({"id": request.id, "result": result})
