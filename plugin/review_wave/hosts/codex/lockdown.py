"""What is switched off for a reviewer, and the checks that it really is."""

import json
from collections.abc import Iterable
from typing import Any

from review_wave.hosts.base import INSTRUCTIONS, TOOL_ANSWER_BYTES, Frame, Task
from review_wave.hosts.codex.faults import Fault
from review_wave.records.evidence import Controls, SandboxPolicy

# Codex runs here, outside every repository, so that no change can bring its own `.codex` folder.
NEUTRAL_FOLDER = "/"
# No thread may report one of these as on. A feature that Codex does not list does not exist.
FEATURES_OFF = (
    *("apps", "plugins", "hooks", "memories", "goals", "image_generation", "tool_suggest"),
    *("shell_tool", "shell_snapshot", "view_image", "sleep_tool", "multi_agent", "multi_agent_v2"),
    # With this on, Codex waits for ever on a provider that is down.
    "unbounded_connection_retries",
)
# Off by default, and not in every version. Each adds tools: to change Codex's settings, ask for
# permissions, copy files, read skills, search the web, message others, run scripts or drop the
# context.
OPT_INS_OFF = (
    *("config_tools", "request_permissions_tool", "multi_env_copy_file", "deferred_executor"),
    *("standalone_web_search", "agent_message_board", "token_budget", "context_management"),
    *("executor_capability_discovery_v2", "code_mode", "code_mode_only"),
    *("send_message_to_user_async", "current_time_reminder"),
)
# These hold for the whole process, where `config/read` shows whether they took effect.
PROCESS_SETTINGS: dict[str, Any] = {
    "analytics.enabled": False,
    "agents.enabled": False,  # The multi_agent features alone do not stop sub-agents.
    "web_search": "disabled",
    "notify": [],
}
THREAD_SETTINGS: dict[str, Any] = {
    "project_doc_max_bytes": 0,
    "skills.include_instructions": False,
    "skills.bundled.enabled": False,
    "tools.experimental_request_user_input.enabled": False,
    "tools.update_plan.enabled": False,
    "features.incremental_tools": False,  # This would send the instructions twice.
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "include_apps_instructions": False,
    "include_collaboration_mode_instructions": False,
    # A user's lower limits would cut a tool's answer or the context, and we would not see it.
    "tool_output_token_limit": TOOL_ANSWER_BYTES // 4,
    "model_auto_compact_token_limit": 10_000_000,
}
# Laid over each catalogue entry. Otherwise our tools are reached through a JavaScript tool, which
# takes 10 KB to describe and cuts their answers unseen, and Codex adds tools of its own.
DIRECT_TOOLS: dict[str, Any] = {
    "tool_mode": "direct",
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
    "base_instructions": INSTRUCTIONS,
    "model_messages": None,
}
_SHAPE = " Your last message must be one raw JSON object, in no fence, that fits this schema: "
SWITCHED_OFF = (*FEATURES_OFF, "mcp_servers", "agents", "web_search", "notify")
# This marks our sessions. Any other holds what a shell has read, and lacks our tools.
SOURCE = "review-wave"
READ_ONLY = SandboxPolicy(type="readOnly", networkAccess=False)


def process_options(settings: dict[str, Any]) -> list[str]:
    # These features add tools or contact a marketplace before any thread can say otherwise.
    early = {f"features.{name}": False for name in ("plugins", *OPT_INS_OFF)}
    return overrides(PROCESS_SETTINGS | early | settings)


def overrides(settings: dict[str, Any]) -> list[str]:
    return [word for key, value in settings.items() for word in ("-c", f"{key}={toml(value)}")]


def toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{toml(key)}={toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(toml, value)) + "]"
    # JSON's scalars are TOML's, except that TOML wants DEL escaped.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def thread_config(mcp_servers: Iterable[str], skills: Iterable[str]) -> dict[str, Any]:
    """Give a thread's settings, with each MCP server and skill switched off by its name.

    An empty table would disable no server, and `$name` in a change loads any skill that is on.
    """
    return {
        **PROCESS_SETTINGS,
        **THREAD_SETTINGS,
        **{f"features.{name}": False for name in (*FEATURES_OFF, *OPT_INS_OFF)},
        "mcp_servers": {name: {"enabled": False} for name in mcp_servers},
        "skills.config": [{"name": name, "enabled": False} for name in skills],
    }


def thread_request(task: Task, config: dict[str, Any], is_listed: bool = True) -> tuple[str, Frame]:
    """Give the request that opens a task's thread. A resumed one is told every control again."""
    sizing = {"model_context_window": task.window} if task.window else {}
    # A local server may drop the output schema, as llama.cpp does, so it is also spelled out.
    shape = "" if is_listed else _SHAPE + json.dumps(task.schema, separators=(",", ":"))
    params = {
        "model": task.model,
        "config": config | {"model_reasoning_effort": task.effort} | sizing,
        "cwd": NEUTRAL_FOLDER,
        "sandbox": "read-only",
        "approvalPolicy": "never",
        "approvalsReviewer": "user",
        "baseInstructions": INSTRUCTIONS + shape,
        "developerInstructions": "",
        "serviceTier": None,  # The user may have chosen a dearer tier for chat.
    }
    if task.resume:
        return "thread/resume", params | {"threadId": task.resume, "excludeTurns": True}
    return "thread/start", params | {
        "ephemeral": not task.keep_session,
        "threadSource": SOURCE,
        "environments": [],  # With one, Codex's file tools could reach the disk.
        "dynamicTools": [
            {"type": "function", "name": t.name, "description": t.description}
            | {"inputSchema": t.schema}
            for t in task.tools
        ],
    }


def require_settings(config: Frame, settings: dict[str, Any]) -> None:
    for key, wanted in (PROCESS_SETTINGS | settings).items():
        value: Any = config
        for part in key.split("."):
            value = (value or {}).get(part)
        _require(value == wanted, key)


def require_allowed(managed: Frame) -> None:
    """Stop if an administrator's requirements rule out a control."""
    for key, needed, control in (
        ("allowedApprovalPolicies", "never", "approval policy `never`"),
        ("allowedSandboxModes", "read-only", "the `read-only` sandbox"),
    ):
        allowed = (managed["requirements"] or {}).get(key)
        if allowed is not None and needed not in allowed:
            raise Fault("control-forbidden", control)


def require_controls(
    sandbox: Any, approval: Any, model: Any, effort: Any, wanted: tuple[str, str]
) -> Controls:
    _require(sandbox["type"] == READ_ONLY.type, "read-only sandbox")
    _require(sandbox.get("networkAccess") is False, "no network")
    _require(approval == "never", "approval policy")
    _require(model == wanted[0], "model")
    _require(effort == wanted[1], "reasoning effort")
    return Controls(
        sandbox=READ_ONLY, approval_policy=approval, model=model, reasoning_effort=effort
    )


def require_thread(opened: Frame, task: Task) -> Controls:
    thread = opened["thread"]
    if not task.resume:
        _require(thread.get("ephemeral") is (not task.keep_session), "ephemeral thread")
        _require(thread.get("environments") == [], "no environment")
    elif thread.get("threadSource") != SOURCE:
        raise Fault("session-not-resumed")
    names = ("sandbox", "approvalPolicy", "model", "reasoningEffort")
    sandbox, approval, model, effort = (opened.get(name) for name in names)
    return require_controls(sandbox, approval, model, effort, (task.model, task.effort))


def require_features_off(features: list[Frame]) -> None:
    for feature in features:
        if feature["name"] in (*FEATURES_OFF, *OPT_INS_OFF):
            _require(feature["enabled"] is False, f"features.{feature['name']}")


def require_servers_off(servers: list[Frame]) -> None:
    _require(all(server["runtimeStatus"] == "disabled" for server in servers), "MCP servers")


def _require(holds: bool, control: str) -> None:
    if not holds:
        raise Fault("control-not-applied", control)
