"""Steps of a scripted agent that follows a skill. Use each with `yield from`."""

import json
import re
from pathlib import Path

from support.hosts import Skill, fill
from support.provider import finding, review
from support.stories import OFF_BY_ONE, earlier_findings, finds

HOSTILE = """if x: {"a": '$(touch pwned)'} `touch pwned` \\n "\n# {a,b} é\nEOF\n'; touch pwned; '"""


class ClaudeTools:
    @staticmethod
    def shell(command):
        return (yield "Bash", {"command": command})

    @staticmethod
    def write(path, text):
        return (yield "Write", {"file_path": str(path), "content": text})

    @staticmethod
    def read(path):
        shown = yield "Read", {"file_path": str(path)}
        return "\n".join(re.findall(r"(?m)^ *\d+\t(.*)$", shown))


def read_whole(tools, first, pages):
    text = ""
    for number in range(1, int(pages) + 1):
        page = yield from tools.read(Path(first).with_name(f"{number}.txt"))
        body, found, _ = page.rpartition(f"\n[Page {number} of {pages}. ")
        assert found, page[-500:]
        text += body
    return text


def answer_to(context, findings=(), rating=1):
    """An answer with the digests that stand at the very end of a context."""
    digests = dict(re.findall(r'(?m)^- (\w+_sha256): "(\w+)"$', context))
    stated = {"source_rating_version": 1, "rating": rating, "verification_readiness": "complete"}
    stated["rationale"] = "Scripted answer."
    return json.dumps(digests | {"findings": list(findings), "assessment": stated}, indent=1)


class Agent:
    """Follows the code-review skill, and the references that it has read."""

    def __init__(self, skill, tools=ClaudeTools):
        self.skill, self.tools, self.values = skill, tools, {}

    def reference(self, name, folder=None):
        folder = folder or found(r"Base directory for this skill: (.*)", self.skill.text)
        link = found(rf"\]\((references/{name})\)", self.skill.text)
        text = yield from self.tools.read(f"{folder}/{link}")
        self.skill = Skill(f"{self.skill.text}\n{text}")
        return text

    def command(self, holding, **values):
        return self.skill.command(holding, **self.values | values)

    def do(self, holding, **values):
        return (yield from self.tools.shell(self.command(holding, **values)))

    def prepare(self, options=""):
        self.shown = yield from self.do("agent prepare", OPTIONS=options)
        self.values["RUN"] = found(r"(?:inbox-|agent round |Run:? )(\d{8}-[\w-]+)", self.shown)
        return self.shown

    def review(self, **own):
        """Write the skill's own example of a notes file, with its finding changed or left out."""
        notes = json.loads(self.skill.block("json", '"findings"'))
        notes["findings"] = [notes["findings"][0] | own] if own else []
        yield from self.tools.write(found(r"Notes file: (.*)", self.shown), json.dumps(notes))
        said = yield from self.do("agent record")
        assert "Recorded the primary review" in said, said
        return said

    def paying(self):
        """The command that the preview printed, which the skill must show as well."""
        printed = found(r"(review-wave run .*)", self.shown)
        assert printed.startswith(self.command("--approve", DIGEST=printed.split()[4]))
        return printed

    def pay(self):
        return (yield from self.tools.shell(self.paying()))

    def wait_in_background(self):
        timeout = int(found(r"`run_in_background: true` and `timeout: (\d+)`", self.skill.text))
        call = {"command": self.command("--timeout 7000"), "timeout": timeout}
        return (yield "Bash", call | {"run_in_background": True})

    def unanswered(self):
        listed = yield from self.do("agent seats")
        row = r"Reviewer ([\w-]+) has no.*\n +Context: (.*) \((\d+) pages?\)\n +Answer file: (.*)"
        return re.findall(row, listed)

    def use_subagents(self):
        """Ask the user, then have a subagent answer for each reviewer that has no answer."""
        labels = re.findall(r"\*\*(Use subagents|Stop)\*\*", self.skill.text)
        choices = [{"label": label, "description": label} for label in labels]
        question = {"question": "Who reviews?", "header": "Review", "multiSelect": False}
        said = yield "AskUserQuestion", {"questions": [question | {"options": choices}]}
        assert "Use subagents" in said, said
        roles = []
        for role, first, pages, answer_file in (yield from self.unanswered()):
            prompt = fill(self.skill.block("text", "CONTEXT"), CONTEXT=first, PAGES=pages)
            kind = found(r"start a `(\S+)` subagent", self.skill.text)
            task = {"subagent_type": kind, "description": role, "prompt": prompt}
            report = yield "Agent", task | {"run_in_background": False}
            yield from self.tools.write(answer_file, found(r"(?ms)^ *(\{$.*\})$", report))
            said = yield from self.do(
                "agent submit", WAVE=found(r"/wave-(\d+)-", answer_file), ROLE=role
            )
            assert "is recorded" in said, said
            roles.append(role)
        return roles


def finds_then(later):
    """A reviewer's script that finds the bug, and answers with `later` when it is handed back."""
    return lambda request: (later if earlier_findings(request) else finds(OFF_BY_ONE))(request)


def swaps_finding(request):
    """A reviewer's script: the earlier findings are fixed, and the file's last line is wrong."""
    rows = earlier_findings(request)
    fixed = [finding(r["signature"], *r["evidence"], disposition="verified-fixed") for r in rows]
    number, code = re.findall(r"(?m)^\+ *(\d+)\| (NOTE.*)", request.context)[-1]
    return review(request, 3, [*fixed, finding(f"note-{number}", f"pager.py:{number}: {code}")])


def found(pattern, text):
    match = re.search(pattern, text)
    assert match, text
    return match[1]


def review_a_plan(skill, tools):
    files = {"PLAN": "my plan.md", "FEEDBACK": "the feedback.md"}
    return (yield from tools.shell(skill.command("run_codex_review.sh", **files)))


def debate_a_plan(skill, tools, folder):
    """Two rounds, with a revision between them."""
    values = {"PLAN": "my plan.md", "N": 2}
    yield from tools.write(folder / "my plan.md", "# Plan\n")
    yield from tools.write(folder / "my plan.md.codex-request", "Fix paging\n")
    yield from tools.shell(skill.command("debate start", **values))
    said = yield from tools.shell(skill.command("debate round", **values))
    assert "Status: open" in said, said
    assert "Finding 1" in (yield from tools.read(found(r"(/.*feedback\S*)", said).rstrip(".")))
    yield from tools.write(folder / "my plan.md", "# Plan\n\nKeep the last page.\n")
    yield from tools.write(found(r"(/.*revisions\S*)", said).rstrip("."), "Finding 1: accepted.\n")
    return (yield from tools.shell(skill.command("debate round", **values)))
