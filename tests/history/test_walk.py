"""After any steps, a pass means that a fresh review would pass, and findings last until fixed.

The steps are commands, run on real git and the fake hosts.
"""

import json
import os
import shutil

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import rule, run_state_machine_as_test

from review_wave.digest import sha256
from review_wave.prove import prover, toolchain
from review_wave.records.review import Trial
from support.provider import check, finding, http_error, review, say
from support.repos import Repo
from support.stories import earlier_findings
from support.walks import LOCK, PATHS, QA, Options, Seen, Walk, answer, bugs, paths

# Set it for a longer walk than the suite can afford.
SCALE = int(os.environ.get("REVIEW_WAVE_TEST_WALKS", "1"))


def why(name):
    """Words of its own for each bug, so that two on one line are not taken for one."""
    digest = sha256(name.encode()).translate(str.maketrans("0123456789", "ghijklmnop"))
    return "Why: " + " ".join(digest[start : start + 8] for start in range(0, 64, 8))


def name_of(title):
    return title.lower().replace(" ", "_")


def places(report):
    """Each place of a report's findings, as its bug's name, its state and its finding's id."""
    return [
        (name_of(place["title"]), place["disposition"], found["id"])
        for found in report["findings"]
        for place in found["places"] or [found]
    ]


class GitWalk(Walk):
    machine = folder = current = None

    def __init__(self):
        super().__init__()
        shutil.rmtree(self.folder, ignore_errors=True)
        self.repo, self.bases, self.report = Repo(self.folder), {}, None
        # The bugs that no model may reject: the user's own, and those confirmed or reproduced.
        self.protected = {branch: set() for branch in self.old}
        GitWalk.current = self

    def run(self, *words):
        return self.machine.run(*words, cwd=self.repo.path)

    def lay_out(self, tree):
        for path in (*PATHS, LOCK):
            (self.repo.path / path).unlink(missing_ok=True)
        for path, lines in tree.items():
            self.repo.write(path, "".join(f"{line}\n" for line in lines))

    def review(self, options, is_down=False):
        old, new, repo, provider = (
            self.old[self.branch],
            self.tree,
            self.repo,
            self.machine.provider,
        )
        if (key := repr(sorted(old.items()))) not in self.bases:
            self.lay_out(old)
            self.bases[key] = repo.commit("The base")
        repo.git("checkout", "--quiet", "--force", "-B", self.branch, self.bases[key])
        self.lay_out(new)

        def script(request):
            rows = [(row["signature"], row["evidence"][0]) for row in earlier_findings(request)]
            sent = request.context.partition("\nThe change.")[2]
            rating, found = answer(old, new, request.role, sent, rows, options)
            said = [finding(name, cite, why(name), disposition=d) for name, cite, d in found]
            return http_error(429) if is_down else review(request, rating, said)

        provider.script, provider.checker = script, self.checker(options.checker)
        asked = len(provider.requests)
        roles = ["sw-engineer"] if options.quick else ["sw-engineer", QA]
        words = [f"--role={role}" for role in roles] + [options.scope] * bool(options.scope)
        words += [*["--focus=everything"] * options.focus, *options.words]
        outcome = self.run(
            "review", *words, "--base", self.bases[key], "--check", "-y", "--format=json"
        )
        assert outcome.code in (0, 1) or is_down, outcome
        self.report = outcome.json
        return Seen(outcome.code, roles, self.still_open(), asked == len(provider.requests))

    def still_open(self):
        for found in self.report["findings"]:
            if found.get("proof", {}).get("state") == "reproduced":
                self.protected[self.branch].add(found["proof"]["script"])
        return {name for name, state, _ in places(self.report) if state == "open"}

    def checker(self, manner):
        """A checker that upholds, or wrongly refutes or joins, all that it is given."""

        def script(request):
            rows = [json.loads(r) for r in request.context.splitlines() if r.startswith('{"id"')]
            names = {row["id"]: name_of(row["title"]) for row in rows}
            path = next(path for path in PATHS if path in self.tree)
            ids, cited = request.checked_ids, f"{path}:1: {self.tree[path][0]}"
            if manner == "refuted":
                known = places(self.report) if self.report else ()
                shown = {name for name, _, id_ in known if id_ in ids} | {*names.values()}
                self.excused[self.trees] |= shown - self.protected[self.branch]
            outcome = "refuted" if manner == "refuted" else "upheld"
            same = ids[0] if manner == "joined" else None
            script = (lambda i: names[i]) if "run" in request.tools else (lambda i: None)
            said = [check(i, outcome, cited, same, script(i), {"old": "", "new": ""}) for i in ids]
            return say(json.dumps({"checks": said}))

        return script

    def trial(self, script, side):
        tree = self.tree if side == "new" else self.old[self.branch]
        fails = side == "broken" or script in bugs(self.old[self.branch], tree, QA)
        return Trial(exit_code=int(fails and side != "patched"), output="")

    def with_a_bug(self, path, **options):
        """Add a bug and review it. Gives its name, and its finding's id if that is open."""
        self.append(path, "bug")
        self.check(Options(**options))
        name = f"bug_{self.names}"
        return name, next((i for n, s, i in places(self.report) if (n, s) == (name, "open")), None)

    def then_edit(self, path):
        self.check(Options())
        self.append(path, "fine")
        self.check(Options())

    @rule(place=st.integers(0, 2))
    def prune(self, place):
        assert self.run("prune", "--keep", place % 3).code == 0

    @rule(path=paths)
    def review_while_the_provider_is_down(self, path):
        self.append(path, "bug")
        self.review(Options(), is_down=True)
        self.append(path, "fine")
        self.check(Options())

    @rule(word=st.sampled_from(["--full", "--host=codex,claude", "--prove", "--no-check"]))
    def review_in_another_way(self, word):
        self.check(Options(words=(word,)))

    @rule(path=paths, other=paths)
    def let_a_checker_refute_a_real_bug(self, path, other):
        name, _ = self.with_a_bug(path, checker="refuted")
        self.open[self.branch].add(name)
        self.then_edit(other)

    @rule(path=paths, other=paths)
    def let_a_checker_join_two_bugs_and_fix_one(self, path, other):
        self.append(other, "flaky")
        self.with_a_bug(path, checker="joined")
        self.edit({path: self.tree[path][:-1]})
        self.check(Options())

    @rule(
        path=paths, other=paths, manner=st.sampled_from(["upheld", "refuted"]), first=st.booleans()
    )
    def ask(self, path, other, manner, first):
        name, id_ = self.with_a_bug(path, words=() if first else ("--no-check",))
        self.machine.provider.checker = self.checker(manner)
        assert self.run("ask", id_, "Is it real?", "--yes").code == 0
        self.report = self.run("show", "--format=json").json
        assert (name in self.still_open()) == (first or manner == "upheld")
        self.then_edit(other)

    @rule(path=paths, other=paths, guard=st.sampled_from(["none", "confirmed", "reproduced"]))
    def let_the_agent_reject_a_real_bug(self, path, other, guard):
        name, id_ = self.with_a_bug(path, words=("--prove",) * (guard == "reproduced"))
        if guard == "confirmed":
            self.run("resolve", id_, "--confirm")
            self.protected[self.branch].add(name)
        outcome = self.run("resolve", id_, "--reject", "--why=Meant.", "--by=agent")
        assert outcome.code == (0 if guard == "none" else 2), outcome
        self.excused[self.trees] |= {name} - self.protected[self.branch]
        self.then_edit(other)

    @rule(path=paths)
    def add_a_finding_in_a_skipped_file(self, path):
        self.append(LOCK, "lock")
        name, lines = f"lock_{self.names}", self.tree[LOCK]
        self.append(path, "fine")
        self.check(Options())
        said = f"--title={name}", f"--cite={LOCK}:{len(lines)}: {lines[-1]}", f"--why={why(name)}"
        self.run("add", self.report["run_id"], "--role=challenger", "--tier=high", *said)
        self.open[self.branch].add(name)
        self.protected[self.branch].add(name)
        self.then_edit(path)


def test_any_steps(machine, tmp_path, monkeypatch):
    machine.has_claude, Walk.steps = True, 0
    GitWalk.machine, GitWalk.folder = machine, tmp_path / "walk"
    monkeypatch.setattr(prover, "require_confined", lambda *_: None)
    monkeypatch.setattr(toolchain, "_where", lambda *_: [])
    monkeypatch.setattr(
        prover.Prover, "_trial", lambda _, *given, **__: GitWalk.current.trial(*given)
    )
    limits = settings(
        max_examples=3 * SCALE,
        stateful_step_count=12,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    run_state_machine_as_test(GitWalk, settings=limits)
    print(f"{Walk.steps} steps held")
