"""Each way that Claude Code can fail, in fixed words: none of its own text is kept."""

from typing import Any

from review_wave.errors import Stopped

_SMALLER = "Review fewer files: name them as PATH arguments."
_UPDATE = "Update it with `claude update`."
_SIGN_IN = "Run `claude auth login`."
_REPORT = "Update review-wave, or report this line to its maintainers."

FAULTS = {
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
    "claude-frame-rejected": ("Claude Code sent a message that is not allowed.", _REPORT),
    "control-not-applied": (
        "A reviewer control did not take effect in Claude Code.",
        "Check for managed Claude Code settings that override it.",
    ),
    "session-not-resumed": ("Claude Code keeps no session for review-wave.", "Start a new one."),
    "provider-unauthorized": ("The provider refused Claude Code's login.", _SIGN_IN),
    "provider-rate-limited": ("The provider's rate or usage limit was reached.", "Wait a while."),
    "provider-usage-limit": ("The account is out of credit.", "Add credit, or raise its limit."),
    "provider-unknown-model": ("The provider does not offer this model to this account.", ""),
    "provider-context-overflow": ("The context did not fit the model's window.", _SMALLER),
    "provider-output-limit": ("The answer ran into the model's output limit.", _SMALLER),
    "provider-stream-cut": ("The provider's stream ended before the answer did.", ""),
    "provider-unreachable": (
        "Claude Code could not reach the provider.",
        "Check the network, the proxy and the provider's address.",
    ),
    "provider-unavailable": ("The provider is overloaded or failing.", "Wait a few minutes."),
    "provider-policy": ("The provider declined on policy grounds.", "Try another --model."),
    "provider-bad-request": (
        "The provider rejected the request.",
        "Check that `claude -p` answers a simple prompt with this model.",
    ),
    "answer-missing": ("The model ended its turn without an answer.", ""),
    "answer-repeats-key": ("The answer has a duplicate key.", ""),
    "answer-invalid": ("The answer does not have the shape that was asked for.", ""),
    "tool-budget-ignored": ("The model kept calling tools after its budget was spent.", ""),
    "model-rerouted": (
        "Claude Code switched to a model that was not approved.",
        "Check which models your account may use.",
    ),
    "context-compacted": ("Claude Code compacted the context, so part was not read.", _SMALLER),
    "deadline-exceeded": ("The reviewers did not finish in time.", "Raise the timeout."),
    "cleanup-unproven": ("A Claude Code process outlived the wave.", "End it by hand."),
}

# Every reason but `tool_use` for which a response can stop.
BY_STOP_REASON = {
    "max_tokens": "provider-output-limit",
    "refusal": "provider-policy",
    "model_context_window_exceeded": "provider-context-overflow",
}
_BY_TERMINAL_REASON = {
    "prompt_too_long": "provider-context-overflow",
    "blocking_limit": "provider-context-overflow",
    "structured_output_retry_exhausted": "answer-invalid",
}
_BY_STATUS = {
    401: "provider-unauthorized",
    402: "provider-usage-limit",
    403: "provider-unauthorized",
    404: "provider-unknown-model",
    413: "provider-context-overflow",
    429: "provider-rate-limited",
}
_BY_ERROR = {
    "authentication_failed": "provider-unauthorized",
    "billing_error": "provider-usage-limit",
    "model_not_found": "provider-unknown-model",
}


class Fault(Stopped):
    def __init__(self, code: str, detail: str = "") -> None:
        cause, step = FAULTS[code]
        super().__init__(code, f"{cause[:-1]} ({detail})." if detail else cause, step)


def failed_result(result: dict[str, Any], error: str, has_begun: bool) -> Fault:
    """Classify a result that holds no answer. `error` is Claude Code's kind for the failure."""
    reason, status = result.get("terminal_reason"), result.get("api_error_status")
    code = _BY_TERMINAL_REASON.get(str(reason)) or _BY_ERROR.get(error)
    code = code or BY_STOP_REASON.get(str(result.get("stop_reason")))
    if type(status) is int:
        usual = "provider-unavailable" if status >= 500 else "provider-bad-request"
        return Fault(code or _BY_STATUS.get(status, usual), f"HTTP {status}")
    if reason == "api_error":
        return Fault(code or ("provider-stream-cut" if has_begun else "provider-unreachable"))
    return Fault(code or "answer-missing")
