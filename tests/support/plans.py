"""Scripted plan reviews, and the three tokens that come of them."""

from support.provider import CREATED, completed, done, say, stream

APPROVAL = "No material problem.\n\nVERDICT: APPROVED"


def objection(*titles):
    titles = titles or ["The last page is lost"]
    findings = [f"### Finding {n} [major]: {t}\nSee pager.py:3.\n" for n, t in enumerate(titles, 1)]
    return "\n".join([*findings, "VERDICT: NEEDS_CHANGES"])


def in_turn(*replies):
    """A provider script that gives these replies in order; a string is a whole answer."""
    remaining = iter(say(reply) if isinstance(reply, str) else reply for reply in replies)
    return lambda _request: next(remaining)


def tool_call(name, kind="function_call", **fields):
    item = {"type": kind, "name": name, "call_id": f"call-{id(fields)}", **fields}
    return stream(CREATED, done(item), completed())


def last_prompt(provider):
    return provider.requests[-1].texts()[-1]


class Tokens:
    """What `plan-review` printed. Every outcome is three lines and exit status 0."""

    def __init__(self, outcome):
        assert outcome.code == 0, outcome
        self.first, session, log_id = outcome.out.splitlines()
        assert session.startswith("CODEX_SESSION:") and log_id.startswith("LOG_ID:")
        self.session, self.log_id = session.partition(":")[2], log_id.partition(":")[2]
        self.err = outcome.err

    def __repr__(self):
        return f"{self.first}\n{self.err}"
