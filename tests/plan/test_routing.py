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
        ([changed("src/auth.py", 1)], "high", [SW, QA, CHALLENGER]),
        ([changed("auth/ui/colours.py")], "local", [SW]),
        ([changed("src/AuthService.java", 50)], "high", [SW, QA, CHALLENGER]),
        ([changed("a.py", 600)], "broad", [SW, QA, CHALLENGER]),
        ([changed("a.py", 600)._replace(status="deleted")], "local", [SW]),
        ([changed(f"{n}.py", 20) for n in range(12)], "broad", [SW, QA, CHALLENGER]),
        ([changed(f"{n}.py", 4) for n in range(40)], "local", [SW]),
        ([changed("a.py", patch=b"+run(x, shell=True)\n")], "high", [SW, QA, CHALLENGER]),
        ([changed("a.py", patch=b"-run(x, shell=True)\n+y\n")], "local", [SW]),
    ],
)
def test_roles_follow_the_change(files, risk, roles):
    routing = route(files, RoleRequest(), {})
    assert (routing.risk, list(routing.roles)) == (risk, roles)
    assert routing.risk_reason and all(routing.roles.values())
    assert roles[0] not in routing.fields


def test_thorough_calls_every_role_that_has_anything_to_read():
    files = [CODE, changed("README.md", 1), changed("Makefile", 1), changed("CHANGELOG.md")]
    routing = route(files, RoleRequest(thorough=True), {})
    assert list(routing.roles) == [SW, QA, "cicd-steward", "doc-scribe"]
    assert [file.path for file in routing.fields["doc-scribe"]] == ["README.md"]


def test_roles_that_do_not_fit_are_named():
    files = [changed(path, 600) for path in ("migrations/1.sql", "Dockerfile", "README.md")]
    routing = route(files, RoleRequest(), {})
    assert len(routing.roles) == 4 and routing.left_out == ("cicd-steward", "doc-scribe")
    quick = route(files, RoleRequest(quick=True), {})
    assert list(quick.roles) == [SW] and len(quick.left_out) == 5


def test_chosen_roles_replace_the_routed_ones_and_are_sent_everything():
    files = [CODE, changed("README.md")]
    routing = route(files, RoleRequest(chosen=(QA, "doc-scribe")), {})
    assert (list(routing.roles), routing.left_out) == ([QA, "doc-scribe"], (SW,))
    assert not routing.fields
