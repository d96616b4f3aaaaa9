"""The failures that every host can have, in fixed words: a cause and a next step for each code."""

from typing import Any, ClassVar

from review_wave.errors import Stopped

AGAIN = "This seldom happens twice."
SMALLER = "Review fewer files: name them as PATH arguments."
REPORT = "Update review-wave, or report this line to its maintainers."

COMMON = {
    "provider-forbidden": (
        "The provider forbids this request to this account, client or region.",
        "Signing in again seldom helps. Try another --model, or ask the account's administrator.",
    ),
    "provider-unknown-model": (
        "The provider does not offer this model to this account.",
        "Choose another model.",
    ),
    "provider-schema-refused": (
        "The provider does not accept the schema of the answer or of a tool.",
        "Report the output of `review-wave doctor --live` to the review-wave maintainers.",
    ),
    "provider-stream-cut": ("The provider's stream ended before the answer did.", AGAIN),
    "provider-unreachable": (
        "The provider could not be reached.",
        "Check the network, the proxy and the provider's address.",
    ),
    "provider-unavailable": ("The provider is overloaded or failing.", "Wait a few minutes."),
    "provider-policy": ("The provider declined on policy grounds.", "Try another --model."),
    "provider-output-limit": ("The answer ran into the model's output limit.", SMALLER),
    "answer-missing": ("The model refused, or ended its turn without an answer.", AGAIN),
    "tool-budget-ignored": ("The model kept calling tools after its budget was spent.", AGAIN),
    "model-rerouted": (
        "The provider switched to a model that was not approved.",
        "Check which models your account may use.",
    ),
    "context-compacted": ("The context was compacted, so part of it was not read.", SMALLER),
    "deadline-exceeded": ("The reviewers did not finish in time.", "Raise the timeout."),
    "cleanup-unproven": ("A process of the host outlived the wave.", "End it by hand."),
}


class HostFault(Stopped):
    table: ClassVar[dict[str, tuple[str, str]]]

    def __init__(
        self,
        code: str,
        detail: str = "",
        diagnostic: dict[str, Any] | None = None,
        step: str = "",
        said: str = "",
    ) -> None:
        """`said` is the provider's own text, which is shown to the user and is never evidence."""
        cause, usual_step = self.table[code]
        message = f"{cause[:-1]} ({detail})." if detail else cause
        super().__init__(code, message, step or usual_step)
        self.diagnostic, self.said = diagnostic, said
