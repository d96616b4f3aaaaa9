"""After any steps, a pass means that a fresh review would pass, and findings last until fixed."""

import os
import shutil
from types import SimpleNamespace

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import rule, run_state_machine_as_test

from review_wave.digest import sha256
from review_wave.history import EarlierRun
from review_wave.history.findings import needed_runs
from review_wave.history.reuse import Sources, plan_review
from review_wave.records.answer import RawFinding
from review_wave.records.run import CarriedWave, FileVersion
from review_wave.result import citations
from review_wave.result.claims import parse_claim
from review_wave.result.findings import Author, reconcile
from review_wave.result.verdict import exit_code, lapse, rated_on
from support import reports
from support.provider import finding, review
from support.repos import Repo
from support.stories import earlier_findings
from support.walks import PATHS, QA, Options, Seen, Walk, answer

# Set it for a longer walk than the suite can afford.
SCALE = int(os.environ.get("REVIEW_WAVE_TEST_WALKS", "1"))
EXAMPLE = reports.report()


def name_of(value):
    return sha256(repr(sorted(value.items()) if isinstance(value, dict) else value).encode())


def why(name):
    """Words of its own for each bug, so that two on one line are not taken for one."""
    digest = name_of(name).translate(str.maketrans("0123456789", "ghijklmnop"))
    return "Why: " + " ".join(digest[start : start + 8] for start in range(0, 64, 8))


def difference(old, new, scope):
    return [
        SimpleNamespace(
            path=path, text=" ".join(sorted({*old.get(path, ())} ^ {*new.get(path, ())}))
        )
        for path in PATHS
        if old.get(path) != new.get(path) and scope in (None, path)
    ]


def drafted(files, recap, quick):
    roles = recap.roles or dict.fromkeys(["sw-engineer", QA][: 1 if quick or len(files) < 4 else 2])
    text = " ".join(file.text for file in files)
    paths = tuple(file.path for file in files)
    if recap.roles and paths == ("a.py",):  # A second look may have no room for every role.
        roles = dict.fromkeys(list(roles)[:1])
    reviewers = [
        SimpleNamespace(
            card=SimpleNamespace(role=role, sha256=""),
            model=None,
            effort="low",
            size=len(text),
            files=paths,
        )
        for role in roles
    ]
    wave = SimpleNamespace(
        host="codex",
        paths=paths,
        reviewers=reviewers,
        routing=SimpleNamespace(roles=roles),
        text=text,
    )
    return [wave] if files else [], []


class PureWalk(Walk):
    def __init__(self):
        super().__init__()
        self.runs, self.trees, self.waves = [], {}, {}
        # The names that each branch has had, or been shown in a free review.
        self.had = {branch: set() for branch in self.old}

    @rule(place=st.integers(0, 99))
    def prune(self, place):
        """Keep none of the last few runs, or any one."""
        kept = {each.run.id for each in self.runs[-(place % 8) :][: place % 3 > 0]}
        kept = needed_runs(self.runs, kept, lambda each: True)
        self.runs = [each for each in self.runs if each.run.id in kept]

    @rule(path=st.sampled_from(PATHS))
    def review_while_the_provider_is_down(self, path):
        self.append(path, "bug")
        self.review(Options(), is_down=True)
        self.append(path, "fine")
        self.check(Options())

    def review(self, options, is_down=False):
        quick, scope, focus = options
        old, new = self.old[self.branch], self.tree
        self.trees[name_of(new)] = new
        changed = difference(old, new, scope)
        target = EXAMPLE.run.target.replace(
            kind="base",
            old_tree=name_of(old),
            new_tree=name_of(new),
            paths=(scope,) if scope else (),
        )
        versions = tuple(
            FileVersion(
                path=file.path,
                old=name_of(old[file.path]) if file.path in old else "",
                new=name_of(new.get(file.path)),
                size=0,
            )
            for file in changed
        )
        run = EXAMPLE.run.replace(
            id=f"{len(self.waves):05}", target=target, files=versions, basis=f"{scope} {focus}"
        )

        def read(side, wanted):
            return {p: lines for p, lines in (new if side == "new" else old).items() if p in wanted}

        def edits_since(base):
            edits = difference(self.trees[base.target.new_tree], new, None)
            return edits if all(scope in (None, file.path) for file in edits) else []

        sources = Sources(
            read,
            edits_since,
            lambda base: self.waves[base.id],
            lambda files, recap: drafted(files, recap, quick),
        )
        run, waves = plan_review(run, self.branch, changed, self.runs, sources)
        run = run.replace(waves=EXAMPLE.run.waves if waves else ())
        result = self.concluded(run, waves, read, options, is_down and bool(waves))
        self.runs.append(EarlierRun(run, result, self.branch))
        (fresh,), _ = drafted(changed, SimpleNamespace(roles=None), quick)
        assert sum(len(wave.text) for wave in waves) <= len(fresh.text), "a second look costs more"
        self.had[self.branch] |= {line.split()[0] for lines in new.values() for line in lines}
        told = {f.signature for f in run.earlier.findings} if run.earlier and waves else set()
        assert told <= self.had[self.branch], "another branch's finding"
        self.had[self.branch] |= {each.signature for each in result.findings}
        assert scope or not (run.earlier and run.earlier.waiting), "a finding waits for ever"
        still_open = {each.signature for each in result.findings if each.is_open}
        return Seen(exit_code(result, None), fresh.routing.roles, still_open, not waves)

    def concluded(self, run, waves, read, options, is_down):
        inherited = run.earlier.findings if run.earlier else ()
        assigned = [each for each in inherited if each.is_open]
        reviewers, sources = [], []
        for wave in waves:
            for number, role in enumerate(() if is_down else wave.routing.roles):
                asked = [] if number else assigned
                rows = [(each.signature, f"{each.path}:{each.line}: {each.id}") for each in asked]
                rating, found = answer(
                    self.old[self.branch], self.tree, role, wave.text, rows, options
                )
                places = citations.check([cite for _, cite, _ in found], read)
                raised = [
                    parse_claim(
                        role,
                        RawFinding(
                            signature=name,
                            tier="high",
                            structural=False,
                            disposition=state,
                            evidence=(cite, why(name)),
                        ),
                        places[cite],
                    )
                    for name, cite, state in found
                ]
                reviewers.append(reports.reviewer(role, rating=rating))
                sources.append(Author(role, raised, [each.id for each in assigned]))
        findings, ids = reconcile(sources, inherited)
        by_id = {each.id: each for each in findings}
        reviewers = [r.replace(findings=own) for r, own in zip(reviewers, ids, strict=True)]
        own = [
            CarriedWave(
                run=run.id,
                wave=1,
                evidence_path="",
                evidence_sha256="",
                files=wave.paths,
                reviewers=tuple(
                    r.replace(carried_from=run.id, findings=rated_on(r, by_id)) for r in reviewers
                ),
            )
            for wave in waves
        ]
        self.waves[run.id] = [*own, *run.carried]
        reviewers += [r for wave in run.carried for r in wave.reviewers]
        judged = tuple(r.replace(lapsed=lapse(r, by_id)) for r in reviewers)
        status = "failed" if is_down else "complete"
        return EXAMPLE.result.replace(status=status, findings=findings, reviewers=judged)


def walk(machine, examples, steps):
    Walk.steps = 0
    limits = settings(
        max_examples=examples * SCALE,
        stateful_step_count=steps,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(machine, settings=limits)
    print(f"{Walk.steps} steps held")


def test_the_pure_logic():
    walk(PureWalk, 100, 30)


def test_real_git_and_real_codex(machine, provider, tmp_path):
    class GitWalk(Walk):
        dwelling = 5

        def __init__(self):
            super().__init__()
            shutil.rmtree(tmp_path / "walk", ignore_errors=True)
            self.repo, self.bases = Repo(tmp_path / "walk"), {}

        @rule(place=st.integers(0, 2))
        def prune(self, place):
            assert machine.run("prune", "--keep", place % 3, cwd=self.repo.path).code == 0

        def lay_out(self, tree):
            for path in PATHS:
                (self.repo.path / path).unlink(missing_ok=True)
            for path, lines in tree.items():
                self.repo.write(path, "".join(f"{line}\n" for line in lines))

        def review(self, options):
            quick, scope, focus = options
            old, new, repo = self.old[self.branch], self.tree, self.repo
            if name_of(old) not in self.bases:
                self.lay_out(old)
                self.bases[name_of(old)] = repo.commit("The base")
            repo.git("checkout", "--quiet", "--force", "-B", self.branch, self.bases[name_of(old)])
            self.lay_out(new)

            def script(request):
                rows = [(row["signature"], row["evidence"][0]) for row in earlier_findings(request)]
                rating, found = answer(old, new, request.role, request.context, rows, options)
                return review(
                    request, rating, [finding(n, c, why(n), disposition=d) for n, c, d in found]
                )

            provider.script, asked = script, len(provider.requests)
            roles = ["sw-engineer"] if quick else ["sw-engineer", QA]
            words = [word for role in roles for word in ("--role", role)] + [scope] * bool(scope)
            words += ["--focus", "everything"] * focus
            words += ["--base", self.bases[name_of(old)], "--yes", "--format", "json"]
            outcome = machine.run("review", *words, cwd=repo.path)
            assert outcome.code in (0, 1), outcome
            found = {f["signature"] for f in outcome.json["findings"] if f["disposition"] == "open"}
            return Seen(outcome.code, roles, found, asked == len(provider.requests))

    walk(GitWalk, 3, 10)
