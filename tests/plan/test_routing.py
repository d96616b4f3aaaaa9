import pytest

from review_wave.plan.routing import RoleRequest, route
from support.drafts import changed

SW, QA, CHALLENGER = "sw-engineer", "qa-specialist", "challenger"
CODE = changed("a.py")


@pytest.mark.parametrize(
    ("files", "risk", "roles"),
    [
        ([changed("a.py", 2)], "trivial", [SW]),
        ([CODE], "local", [SW]),
        ([changed("README.md", 900)], "trivial", ["doc-scribe"]),
        ([changed("docs/authentication/index.html", 9000)], "trivial", ["doc-scribe"]),
        ([changed("docs/js/auth.js")], "local", [SW]),
        ([changed("skills/x/SKILL.md")], "local", [SW]),
        ([changed("docs/conf.py")], "local", [SW]),
        ([changed("tests/test_auth.py", 900)], "local", [SW]),
        ([changed(".github/workflows/ci.yml")], "local", ["cicd-steward"]),
        ([changed("requirements.txt"), changed("NEWS")], "local", ["oss-shepherd"]),
        ([CODE, changed("CHANGES.rst", 900), changed("README.md", 20)], "local", [SW]),
        ([CODE, changed("docs/guide.md", 200)], "local", [SW, "doc-scribe"]),
        ([CODE, changed("package.json", 2), changed("Makefile", 2)], "local", [SW]),
        ([CODE, changed("Dockerfile", 40)], "local", [SW, "cicd-steward"]),
        ([CODE, changed("a_test.go", 900), changed("locales/de.json", 900)], "local", [SW]),
        ([changed("src/cache.py", 150)], "local", [SW, "performance-engineer"]),
        ([changed("db/migrations/2.py")], "local", [SW, "data-steward"]),
        ([changed("src/author.py", 50)], "local", [SW]),
        ([changed("src/auth.py", 1)], "high", [SW]),
        ([changed("auth/ui/colours.py")], "local", [SW]),
        ([changed("src/AuthService.java", 50)], "high", [SW]),
        ([changed("a.py", 600)], "broad", [SW]),
        ([changed("a.py", 600)._replace(status="deleted")], "local", [SW]),
        ([changed(f"{n}.py", 20) for n in range(12)], "broad", [SW]),
        ([changed(f"{n}.py", 4) for n in range(40)], "local", [SW]),
        ([changed("a.py", patch=b"+run(x, shell=True)\n")], "high", [SW]),
        ([changed("a.py", patch=b"-run(x, shell=True)\n+y\n")], "local", [SW]),
    ],
)
def test_one_reviewer_gets_the_cards_that_the_change_calls_for(files, risk, roles):
    routing = route(files, RoleRequest(), {})
    assert (routing.risk, list(routing.roles), list(routing.cards)) == (risk, roles[:1], roles[1:])
    assert routing.risk_reason and all({**routing.roles, **routing.cards}.values())
    assert routing.sweeps == (CHALLENGER,) * (risk != "trivial")
    assert routing.sure_sweeps == (CHALLENGER,) * (risk == "high")


def test_thorough_plans_up_to_three_sweeps():
    files = [CODE, changed("README.md", 1), changed("Makefile", 1), changed("CHANGELOG.md")]
    routing = route(files, RoleRequest(thorough=True), {})
    assert (list(routing.roles), routing.sweeps) == ([SW], (CHALLENGER, QA, "cicd-steward"))
    assert route([changed("README.md")], RoleRequest(thorough=True), {}).sweeps


def test_quick_names_the_sweep_that_it_leaves_out():
    quick = route([changed("src/auth.py")], RoleRequest(quick=True), {})
    assert (list(quick.roles), quick.sweeps, quick.left_out) == ([SW], (), (CHALLENGER,))


def test_chosen_roles_replace_the_routed_ones():
    files = [CODE, changed("Dockerfile", 40)]
    routing = route(files, RoleRequest(chosen=(QA, "doc-scribe")), {})
    assert (list(routing.roles), routing.left_out) == ([QA, "doc-scribe"], ("cicd-steward",))
    assert not routing.cards
