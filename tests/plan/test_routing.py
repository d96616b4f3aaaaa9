import pytest

from review_wave.plan.routing import RoleRequest, route
from support.drafts import changed

SW, QA, CHALLENGER = "sw-engineer", "qa-specialist", "challenger"


@pytest.mark.parametrize(
    ("files", "risk", "roles"),
    [
        ([changed("a.py", 2)], "trivial", [SW]),
        ([changed("a.py")], "local", [SW, QA]),
        ([changed("README.md", 900)], "trivial", ["doc-scribe"]),
        ([changed("skills/x/SKILL.md")], "local", [SW, QA]),
        ([changed("prompts/system.md")], "local", [SW, QA]),
        ([changed("docs/conf.py")], "local", [SW, QA]),
        ([changed(".github/workflows/ci.yml")], "local", ["cicd-steward"]),
        ([changed("requirements.txt")], "local", ["oss-shepherd"]),
        ([changed("src/cache.py")], "local", [SW, QA, "performance-engineer"]),
        ([changed("src/author.py")], "local", [SW, QA]),
        ([changed("src/auth.py", 1)], "high", [SW, QA, CHALLENGER]),
        ([changed("src/AuthService.java", 1)], "high", [SW, QA, CHALLENGER]),
        ([changed("a.py", 400)], "broad", [SW, QA, CHALLENGER]),
        ([changed("db/migrations/2.py")], "high", [SW, QA, CHALLENGER, "data-steward"]),
        ([changed("a.py", patch=b"+run(x, shell=True)\n")], "high", [SW, QA, CHALLENGER]),
        ([changed("a.py", patch=b" run(x, shell=True)\n+y\n")], "local", [SW, QA]),
    ],
)
def test_roles_follow_the_change(files, risk, roles):
    routing = route(files, RoleRequest(), {})
    assert (routing.risk, list(routing.roles)) == (risk, roles)
    assert routing.risk_reason and all(routing.roles.values())


def test_roles_that_do_not_fit_are_named():
    files = [changed(path) for path in ("migrations/1.sql", "Dockerfile", "README.md")]
    routing = route(files, RoleRequest(), {})
    assert len(routing.roles) == 4 and routing.left_out == ("cicd-steward", "doc-scribe")
    quick = route(files, RoleRequest(quick=True), {})
    assert list(quick.roles) == [SW] and len(quick.left_out) == 5


def test_chosen_roles_replace_the_routed_ones():
    routing = route([changed("a.py")], RoleRequest(chosen=("doc-scribe",)), {})
    assert (list(routing.roles), routing.left_out) == (["doc-scribe"], (SW, QA))
