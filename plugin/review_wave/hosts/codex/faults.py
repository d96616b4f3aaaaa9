"""Each way that Codex can fail. Of a provider's text, only a reset time is kept in evidence."""

import re
from typing import Any

from review_wave.hosts.faults import AGAIN, COMMON, SMALLER, HostFault

_TRIAGE = (
    "Run `review-wave doctor` and report its output to the review-wave maintainers; "
    "an unchanged retry will stop the same way."
)
UPDATE = "Update it with `npm install -g @openai/codex@latest`."

FAULTS = COMMON | {
    "codex-login-missing": ("Codex is not signed in.", "Run `codex login`."),
    "codex-key-missing": (
        "The variable that holds the provider's key is not set.",
        "Export it where review-wave runs; it is the env_key in Codex's config.toml.",
    ),
    "provider-unauthorized": (
        "The provider refused Codex's login.",
        "Run `codex login`, or with a provider of your own, check the key that it is given.",
    ),
    "provider-rate-limited": (
        "The provider's rate limit was reached.",
        "Wait a few minutes. If that does not help, the change may exceed your tokens per minute.",
    ),
    "provider-request-too-large": (
        "One request is more than the account's tokens per minute, so waiting will not help.",
        SMALLER,
    ),
    "provider-not-in-plan": (
        "Your ChatGPT plan does not include Codex.",
        "Change the plan, or sign in with an API key: `codex login --with-api-key`.",
    ),
    "provider-no-credit": ("The API account has no credit left.", "Check its billing."),
    "provider-unverified": (
        "The provider serves this model only to verified organisations.",
        "Verify yours in the provider's settings, or choose another model.",
    ),
    "provider-needs-update": ("This model needs a newer Codex.", UPDATE),
    "provider-usage-limit": (
        "The account's usage or spending limit was reached.",
        "Wait for the limit to reset, or raise it.",
    ),
    "provider-context-overflow": (
        "The context did not fit the model's window.",
        "Set codex.window in your review-wave configuration to the real one, or review less.",
    ),
    "provider-bad-request": (
        "The provider rejected the request as malformed or unsupported.",
        "Unless it is OpenAI, name its own model with --model. It must support the Responses API.",
    ),
    "provider-error": (
        "The turn failed for a reason that Codex did not classify.",
        "Check that `codex exec` answers a simple prompt.",
    ),
    "control-not-applied": (
        "A reviewer control did not take effect.",
        "Check for managed Codex settings that override it.",
    ),
    "control-forbidden": (
        "Your organisation's managed Codex settings forbid a control that reviewers need.",
        "Ask its administrator to allow that in requirements.toml. Nothing was sent.",
    ),
    "session-not-resumed": ("Codex has no session of ours with that id.", "Start a new one."),
    "tool-answer-lost": ("Codex did not pass a tool's answer on to the model.", _TRIAGE),
    "app-server-event-rejected": ("Codex sent an event that is not allowed.", _TRIAGE),
    "app-server-rpc-rejected": ("Codex rejected a request.", _TRIAGE),
    "app-server-frame-invalid": ("Codex sent a frame that is not a protocol message.", _TRIAGE),
    "app-server-frame-too-large": ("Codex sent a frame past the size limit.", _TRIAGE),
    "app-server-stalled": ("Codex did not answer a request in time.", AGAIN),
    "app-server-not-reading": ("Codex stopped reading its input.", AGAIN),
    "app-server-exited": (
        "Codex exited before the wave was over.",
        "Check that `codex app-server </dev/null` starts without an error.",
    ),
}

# These never pass by themselves, though their status or kind is that of a fault that does.
_PERMANENT = {
    "provider-request-too-large": "Request too large",
    "provider-not-in-plan": "To use Codex with your ChatGPT plan",
    "provider-no-credit": "^Quota exceeded",
    "provider-unverified": "organization must be verified",
    "provider-needs-update": "requires a newer version of Codex",
    "provider-schema-refused": "invalid_json_schema|Invalid schema for",
}
_RESET = r"[Tt]ry again at ((?:[A-Z][a-z]{2} [0-9]{1,2}[a-z]{2}, [0-9]{4} )?[0-9:]{4,5} [AP]M)"
# Patterns for an HTTP status or Codex's kind of error.
_BY_KIND = {
    "provider-unauthorized": "unauthorized|401",
    "provider-forbidden": "403",
    "provider-rate-limited": "rateLimitExceeded|429",
    "provider-usage-limit": "usageLimitExceeded|sessionBudgetExceeded|.*SpendLimitExceeded|402",
    "provider-unknown-model": "modelNotFound",
    "provider-context-overflow": "contextWindowExceeded|413",
    "provider-stream-cut": "responseStreamDisconnected",
    "provider-unreachable": "httpConnectionFailed|responseStreamConnectionFailed|407",
    "provider-unavailable": "serverOverloaded|internalServerError|flexUnavailable"
    "|policyCapacityUnavailable|5..",
    "provider-policy": "cyberPolicy|bioPolicy|misalignmentPolicyViolation|inferenceHookDenied",
    "provider-bad-request": "badRequest|400|422",
}
# Only Codex's words tell these apart. The first match counts.
_BY_WORDS = {
    "provider-policy": "reason: content_filter|flagged as potentially violating",
    "provider-output-limit": "reason: max_output_tokens",
    "provider-unknown-model": r"(?i)model is not supported|status 404 .*\b(model|deployment)\b",
    "provider-context-overflow": "context_length_exceeded|exceed_context_size_error",
    "provider-unreachable": "error sending request|status 404",
    "provider-stream-cut": "^stream disconnected",
    "provider-bad-request": "invalid_request_error",
}
_RPC_REASONS = {
    -32700: "parse-error",
    -32600: "invalid-request",
    -32601: "method-not-supported",
    -32602: "invalid-params",
    -32603: "internal-error",
}


class Fault(HostFault):
    table = FAULTS


def rejected_event(stage: str, reason: str, category: str) -> Fault:
    diagnostic = {"stage": stage, "reason": reason, "method_category": category}
    diagnostic["recovery"] = _TRIAGE
    return Fault("app-server-event-rejected", f"{reason}: {category}", diagnostic)


def rejected_request(method: str, error: Any) -> Fault:
    if method == "thread/resume":
        return Fault("session-not-resumed")
    error = error if isinstance(error, dict) else {}
    code, data = error.get("code"), error.get("data")
    code = code if type(code) is int and code in _RPC_REASONS else None
    reason, recovery = _RPC_REASONS.get(code or 0, "unclassified"), _TRIAGE
    # Codex reports an unknown method as an invalid request.
    if code == -32600 and f"unknown variant `{method}`" in str(error.get("message")):
        reason = "method-not-supported"
    if isinstance(data, dict) and data.get("input_error_code") == "input_too_large":
        reason, recovery = "input-character-limit", SMALLER
    diagnostic = {"stage": "rpc-response", "method_category": method, "rpc_code": code}
    diagnostic |= {"reason": reason, "recovery": recovery}
    return Fault("app-server-rpc-rejected", f"{reason}: {method}", diagnostic)


def failed_turn(error: Any) -> Fault:
    """Classify a turn's error by its HTTP status, or else by Codex's kind or words for it."""
    error = error if isinstance(error, dict) else {}
    kind, status = error.get("codexErrorInfo"), None
    if isinstance(kind, dict) and kind:
        kind, details = next(iter(kind.items()))
        status = details.get("httpStatusCode") if isinstance(details, dict) else None
    said = str(error.get("message") or "")
    # Older versions give the status only in words.
    if kind == "other" and (stated := re.match(r"unexpected status ([0-9]{3})", said)):
        status = int(stated[1])
    if type(status) is int and 100 <= status < 600:
        kind, detail = str(status), f"HTTP {status}"
    else:
        detail = ""
    if reset := re.search(_RESET, said):
        detail = f"it resets at {reset[1]}"
    codes = [code for code, words in _PERMANENT.items() if re.search(words, said)]
    codes += [code for code, kinds in _BY_KIND.items() if re.fullmatch(kinds, str(kind))]
    codes += [code for code, words in _BY_WORDS.items() if re.search(words, said)]
    return Fault(codes[0] if codes else "provider-error", detail, said=said)
