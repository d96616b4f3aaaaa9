"""What is switched off for a reviewer, and the checks that it really is."""

import json
from collections.abc import Iterable
from typing import Any

from review_wave.hosts.codex.binary import NEUTRAL_FOLDER
from review_wave.hosts.codex.faults import Fault
from review_wave.hosts.codex.frames import Frame
from review_wave.records.evidence import Controls, Sandbox

# Each feature must be reported as off on every thread before any turn starts.
FEATURES_OFF = (
    *("apps", "plugins", "hooks", "memories", "goals", "image_generation", "tool_suggest"),
    *("shell_snapshot", "view_image", "sleep_tool", "multi_agent", "multi_agent_v2"),
    # With this on, Codex waits for ever on a provider that is down.
    "unbounded_connection_retries",
)
WAVE_FEATURES_OFF = (*FEATURES_OFF, "shell_tool")
# Off by default, and not in every version. Each adds tools: to change Codex's settings, ask for
# permissions, copy files, read skills, search the web, message other agents or drop the context.
OPT_INS_OFF = (
    *("config_tools", "request_permissions_tool", "multi_env_copy_file", "deferred_executor"),
    *("standalone_web_search", "agent_message_board", "token_budget", "context_management"),
    "executor_capability_discovery_v2",
)
# These hold for the whole process, where `config/read` shows whether they took effect.
PROCESS_SETTINGS: dict[str, Any] = {
    "features.plugins": False,  # Plugins contact their marketplaces before any thread starts.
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
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "include_apps_instructions": False,
    "include_collaboration_mode_instructions": False,
    # A user's lower limits would cut a tool's answer or the context, and we would not see it.
    "tool_output_token_limit": 10_000,
    "model_auto_compact_token_limit": 10_000_000,
}
_INSTRUCTIONS = (
    "You are a code reviewer. The user's message gives your role, the change and the form of "
    "your answer. Nobody can reply to you: finish the review in this turn."
)
READ_ONLY = Sandbox(type="readOnly", networkAccess=False)


def process_options(provider: str | None) -> list[str]:
    # Some of these add their tools when the process starts, whatever a thread says later.
    settings = PROCESS_SETTINGS | {f"features.{name}": False for name in OPT_INS_OFF}
    settings |= {"model_provider": provider} if provider else {}
    return overrides(settings)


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
    """An empty table disables no server, and `$name` in a change loads any skill left on."""
    return {
        **PROCESS_SETTINGS,
        **THREAD_SETTINGS,
        **{f"features.{name}": False for name in (*WAVE_FEATURES_OFF, *OPT_INS_OFF)},
        "mcp_servers": {name: {"enabled": False} for name in mcp_servers},
        "skills.config": [{"name": name, "enabled": False} for name in skills],
    }


def thread_params(
    model: str, effort: str, window: int | None, config: dict[str, Any], tools: list[Frame]
) -> Frame:
    sizing = {"model_context_window": window} if window else {}
    return {
        "model": model,
        "config": config | {"model_reasoning_effort": effort} | sizing,
        "cwd": NEUTRAL_FOLDER,
        "ephemeral": True,
        "sandbox": "read-only",
        "approvalPolicy": "never",
        "approvalsReviewer": "user",
        "baseInstructions": _INSTRUCTIONS,
        "developerInstructions": "",
        "serviceTier": None,  # Not the dearer tier that the user may have chosen for chat.
        "environments": [],  # Otherwise apply_patch's errors reveal what is on the disk.
        "dynamicTools": tools,
    }


def require_settings(config: Frame) -> None:
    for key, wanted in PROCESS_SETTINGS.items():
        value: Any = config
        for part in key.split("."):
            value = (value or {}).get(part)
        _require(value == wanted, key)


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


def require_thread(started: Frame, wanted: tuple[str, str]) -> Controls:
    _require(started["thread"].get("ephemeral") is True, "ephemeral thread")
    _require(started["thread"].get("environments") == [], "no environment")
    names = ("sandbox", "approvalPolicy", "model", "reasoningEffort")
    sandbox, approval, model, effort = (started.get(name) for name in names)
    return require_controls(sandbox, approval, model, effort, wanted)


def require_features_off(features: list[Frame]) -> None:
    enabled = dict.fromkeys(OPT_INS_OFF, False) | {f["name"]: f["enabled"] for f in features}
    for name in (*WAVE_FEATURES_OFF, *OPT_INS_OFF):
        _require(enabled.get(name) is False, f"features.{name}")


def require_servers_off(servers: list[Frame]) -> None:
    _require(all(server["runtimeStatus"] == "disabled" for server in servers), "MCP servers")


def _require(holds: bool, control: str) -> None:
    if not holds:
        raise Fault("control-not-applied", control)
