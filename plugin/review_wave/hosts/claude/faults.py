"""Each way that Claude Code can fail, in fixed words."""

import time
from typing import Any

from review_wave.hosts.faults import AGAIN, COMMON, REPORT, SMALLER, HostFault

_UPDATE = "Update it with `claude update`."
_SIGN_IN = "Run `claude auth login`."

FAULTS = COMMON | {
    "claude-missing": (
        "There is no Claude Code program on PATH.",
        "Install it with `npm install -g @anthropic-ai/claude-code`, then run `claude auth login`.",
    ),
    "claude-too-old": ("This Claude Code is too old.", _UPDATE),
    "claude-login-missing": ("Claude Code is not signed in.", _SIGN_IN),
    "claude-exited": (
        "Claude Code exited, or did not start.",
        "Check that `claude doctor` finds nothing wrong.",
    ),
    "claude-frame-rejected": ("Claude Code sent a message that is not allowed.", REPORT),
    "control-not-applied": (
        "A reviewer control did not take effect in Claude Code.",
        "Check for managed Claude Code settings that override it.",
    ),
    "session-not-resumed": ("Claude Code keeps no session for review-wave.", "Start a new one."),
    "provider-unauthorized": ("The provider refused Claude Code's login.", _SIGN_IN),
    "provider-rate-limited": ("The provider's rate or usage limit was reached.", "Wait a while."),
    "provider-usage-limit": ("The account is out of credit.", "Add credit, or raise its limit."),
    "provider-context-overflow": ("The context did not fit the model's window.", SMALLER),
    "provider-bad-request": (
        "The provider rejected the request.",
        "Check that `claude -p` answers a simple prompt with this model.",
    ),
    "answer-repeats-key": ("The answer has a duplicate key.", ""),
    "answer-ambiguous": ("The model gave two answers that differ.", AGAIN),
}

# The reasons for which a response can stop before its end.
BY_STOP_REASON = {
    "max_tokens": "provider-output-limit",
    "refusal": "provider-policy",
    "model_context_window_exceeded": "provider-context-overflow",
}
_BY_TERMINAL_REASON = {
    "prompt_too_long": "provider-context-overflow",
    "blocking_limit": "provider-context-overflow",
}
_BY_STATUS = {
    401: "provider-unauthorized",
    402: "provider-usage-limit",
    403: "provider-forbidden",
    404: "provider-unknown-model",
    413: "provider-context-overflow",
    429: "provider-rate-limited",
}
_BY_ERROR = {
    "authentication_failed": "provider-unauthorized",
    "billing_error": "provider-usage-limit",
    "model_not_found": "provider-unknown-model",
}


class Fault(HostFault):
    table = FAULTS


def failed_result(result: dict[str, Any], error: str, has_begun: bool, reset: int | None) -> Fault:
    """Classify a failed result. `error` is Claude Code's kind for it; a limit ends at `reset`."""
    reason, status = result.get("terminal_reason"), result.get("api_error_status")
    said, detail = str(result.get("result") or "") if reason == "api_error" else "", ""
    # Claude Code takes a 403 for a failed login.
    code = _BY_TERMINAL_REASON.get(str(reason)) or (status != 403 and _BY_ERROR.get(error))
    code = code or BY_STOP_REASON.get(str(result.get("stop_reason")))
    usual = "provider-stream-cut" if has_begun else "provider-unreachable"
    if type(status) is int:
        refused = "provider-schema-refused" if "input_schema" in said else "provider-bad-request"
        usual = _BY_STATUS.get(status, "provider-unavailable" if status >= 500 else refused)
        detail = f"HTTP {status}"
    elif reason != "api_error":
        usual = "answer-missing"
    if status == 429 and reset:
        detail = time.strftime("it resets at %Y-%m-%d %H:%M %Z", time.localtime(reset))
    return Fault(code or usual, detail, said=said)
