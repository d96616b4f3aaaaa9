"""Scripted plan reviews, and the three tokens that come of them."""

import json

from support.provider import CREATED, completed, done, look, say, stream


def plan_answer(verdict, *titles, summary="Scripted summary.", **fields):
    usual = {"severity": "major", "section": "Step 1", "problem": "See pager.py:3."}
    findings = [usual | {"title": title, "fix": "Drop the - 1."} | fields for title in titles]
    answer = {"findings": findings, "summary": summary, "verdict": verdict}
    return json.dumps(answer, ensure_ascii=False)


APPROVAL = plan_answer("APPROVED")
# The feedback file after `objection()`.
FEEDBACK = """\
### Finding 1 [major]: The last page is lost
Section: Step 1
Problem: See pager.py:3.
Fix: Drop the - 1.

Summary: Scripted summary.

VERDICT: NEEDS_CHANGES
"""


def objection(*titles):
    return plan_answer("NEEDS_CHANGES", *titles or ["The last page is lost"])


def in_turn(*replies):
    """A provider script that gives these replies in order; a string is a whole answer."""
    remaining = iter(say(reply) if isinstance(reply, str) else reply for reply in replies)
    return lambda _request: next(remaining)


def looking(**arguments):
    """A provider script that makes one call of `look` in each turn, and then approves."""
    return lambda r: say(APPROVAL) if "output" in r.body["input"][-1] else look(r, **arguments)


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
