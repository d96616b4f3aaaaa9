"""A random walk of edits and reviews, with a scripted reviewer that reports only what it is sent.

A tree maps each path to its lines. `bug_N` is a bug that every role sees, `flaky_N` one that only
QA sees, and `call_N` a bug unless some file has `define_N`. Only a review with a focus notices
`rare_N`, which anyone can confirm once told, or `doom_N`, which earns a 5 and no finding. Nobody
notices `lock_N`, in a file that is skipped, until the user adds it.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

PATHS = [f"{name}.py" for name in "abcdefghij"]
BASE = {"a.py": ("define_0 = True", "first = 1"), "b.py": ("second = 2",)}
QA = "qa-specialist"
paths = st.sampled_from(PATHS)


class Options(NamedTuple):
    quick: bool = False
    scope: str | None = None
    focus: bool = False
    # More options for `review`, and what the checker says of every finding.
    words: tuple[str, ...] = ()
    checker: str = "upheld"


class Seen(NamedTuple):
    """How a review ended."""

    code: int
    # The roles that a fresh review would call for.
    roles: list[str]
    still_open: set[str]
    was_free: bool


EVERYTHING = Options(focus=True, checker="")
LOCK = "package-lock.json"


def bugs(old, new, role, options=EVERYTHING):
    """Each bug that the change brings in and this role can see, as its name, path and line."""
    defined = {line.split()[0] for lines in new.values() for line in lines}
    return {
        name: (path, number)
        for path, lines in new.items()
        if options.scope in (None, path)
        for number, line in enumerate(lines, 1)
        if line not in old.get(path, ()) and (name := line.split()[0])
        if name.startswith("bug")
        or (name.startswith("flaky") and role == QA)
        or (name.startswith(("rare", "doom")) and options.focus)
        or (name.startswith("lock") and options is EVERYTHING)
        or (name.startswith("call") and name.replace("call", "define") not in defined)
    }


def answer(old, new, role, sent, earlier, options):
    """The rating and findings of a reviewer who was sent this text and these earlier findings."""
    words, real = set(re.findall(r"\w+", sent)), bugs(old, new, QA)
    shown = {n for n in bugs(old, new, role, options) if {n, n.replace("call", "define")} & words}
    found = [(name, citation, "verified-fixed") for name, citation in earlier if name not in real]
    doomed = {name for name in shown if name.startswith("doom")}
    for name in sorted((shown - doomed) | (real.keys() & dict(earlier))):
        path, number = real[name]
        found.append((name, f"{path}:{number}: {new[path][number - 1]}", "open"))
    return 5 if doomed else 3 if any(state == "open" for _, _, state in found) else 1, found


class Walk(RuleBasedStateMachine):
    """A subclass has `review(options)`, which gives what was `Seen`, and `prune(place)`."""

    steps = 0

    def __init__(self):
        super().__init__()
        self.branch, self.names = "one", 0
        self.old = {"one": BASE, "two": BASE}
        self.new = dict(self.old)
        self.seen = [BASE]
        self.open = {"one": set(), "two": set()}
        # The trees whose last paid review rated them 5.
        self.blocked = set()
        # The real bugs that a model or the agent rejected, by the trees that it did so on.
        self.excused = defaultdict(set)

    @property
    def tree(self):
        return self.new[self.branch]

    @property
    def trees(self):
        return repr([sorted(tree.items()) for tree in (self.old[self.branch], self.tree)])

    def edit(self, changes):
        Walk.steps += 1
        tree = {path: lines for path, lines in (self.tree | changes).items() if lines}
        self.new[self.branch] = tree

    def append(self, path, kind):
        self.names += 1
        self.edit({path: (*self.tree.get(path, ()), f"{kind}_{self.names} = {self.names}")})

    @rule(path=paths, kind=st.sampled_from(["fine", "bug", "flaky", "rare", "doom"]))
    def add_a_line(self, path, kind):
        self.append(path, kind)

    @rule()
    def touch_every_file(self):
        for path in PATHS:
            self.append(path, "fine")

    @rule(caller=paths, helper=paths)
    def add_a_call(self, caller, helper):
        self.append(helper, "define")
        self.edit({caller: (*self.tree.get(caller, ()), f"call_{self.names} = 0")})

    @rule()
    def fix_everything(self):
        real = bugs(self.old[self.branch], self.tree, QA)
        self.edit(
            {p: tuple(x for x in self.tree[p] if x.split()[0] not in real) for p in self.tree}
        )

    @rule(
        kind=st.sampled_from(["bug", "flaky", "rare", "call", "define", "lock"]),
        place=st.integers(0, 9),
    )
    def delete_a_line(self, kind, place):
        rows = [(p, line) for p, lines in self.tree.items() for line in lines if kind in line]
        for path, line in rows[place % max(len(rows), 1) :][:1]:
            self.edit({path: tuple(other for other in self.tree[path] if other != line)})

    @rule(path=paths)
    def take_a_file_out_of_the_change(self, path):
        self.edit({path: self.old[self.branch].get(path, ())})

    @rule(source=st.sampled_from(PATHS[2:]), to=st.sampled_from(PATHS[2:]))
    def rename_with_an_edit(self, source, to):
        if source in self.tree and to not in self.tree:
            self.edit({source: (), to: ("moved = True", *self.tree[source])})

    @rule(place=st.integers(0, 99))
    def go_back(self, place):
        self.edit(dict.fromkeys([*PATHS, LOCK], ()) | self.seen[place % len(self.seen)])

    @precondition(lambda self: self.old[self.branch] == BASE)
    @rule()
    def rebase_onto_a_main_that_dropped_a_helper(self):
        self.edit({"b.py": (*self.tree.get("b.py", ()), "call_0 = 0")})
        self.check(Options())
        self.old[self.branch] = BASE | {"a.py": BASE["a.py"][1:]}
        self.edit({"a.py": tuple(x for x in self.tree.get("a.py", ()) if x != BASE["a.py"][0])})

    @rule()
    def switch_branch(self):
        self.branch = "two" if self.branch == "one" else "one"

    @rule(quick=st.booleans(), scope=st.none() | paths, focus=st.booleans())
    def review_part(self, quick, scope, focus):
        self.check(Options(quick, scope if scope in self.tree else None, focus))

    @rule(
        kind=st.sampled_from(["flaky", "rare", "doom"]),
        path=paths,
        random=st.randoms(use_true_random=True),
    )
    def dwell_on_one_bug(self, kind, path, random):
        """Fix it and bring it back between reviews, which the other rules seldom get to."""
        self.fix_everything()
        self.touch_every_file()
        self.check(Options())
        fixed = self.tree[path]
        self.append(path, kind)
        faulty, was_found = self.tree[path], set()
        for _ in range(6):
            step = random.choice(
                ["review", "review", "focus", "focus", "flip", "flip", "edit", "prune"]
            )
            if step == "flip":
                self.edit({path: fixed if self.tree[path] == faulty else faulty})
            elif step == "edit":
                self.append(random.choice([other for other in PATHS if other != path]), "fine")
            elif step == "prune":
                self.prune(random.randrange(99))
                was_found.clear()  # A fixed finding need not outlast this.
            else:
                self.open[self.branch] |= was_found
                self.check(Options(focus=step == "focus"))
                was_found |= self.open[self.branch]

    @rule(path=paths)
    def review_against_a_base_that_has_the_bug_and_then_the_usual_one(self, path):
        self.fix_everything()
        self.touch_every_file()
        self.append(path, "bug")
        usual = self.old[self.branch]
        for old in (usual | {path: (*usual.get(path, ()), self.tree[path][-1])}, usual):
            self.old[self.branch] = old
            self.check(Options())

    @rule()
    def review_all(self):
        self.check(Options())

    def check(self, options):
        Walk.steps += 1
        old, new, scope = self.old[self.branch], self.tree, options.scope
        if all(old.get(path) == new.get(path) for path in ([scope] if scope else PATHS)):
            return
        self.seen.append(new)
        code, roles, still_open, was_free = self.review(options)
        real, trees = bugs(old, new, QA).keys(), self.trees
        seen = {name for role in roles for name in bugs(old, new, role, options)}
        assert code or seen <= self.excused[trees], "a false pass"
        assert code or not still_open, "a pass with an open finding"
        assert still_open <= real, "a finding sticks"
        if code and not still_open:
            assert any(name.startswith("doom") for name in real), "a failure sticks"
            self.blocked |= set() if was_free else {trees}
        elif not was_free:
            self.blocked.discard(trees)
        assert code or trees not in self.blocked, "an old pass beats a later block"
        if scope is None:
            owed = self.open[self.branch] & real
            assert owed <= still_open | self.excused[trees], "a finding vanished"
            self.open[self.branch] = still_open | owed
