import tomllib
from pathlib import Path

FAMILIES = {
    "sol": "challenger data-steward performance-engineer qa-specialist sw-engineer",
    "luna": "cicd-steward doc-scribe oss-shepherd",
    "none": "security-auditor solution-architect",
}


def test_each_card_has_its_family_an_effort_an_axis_and_a_short_body():
    found = {}
    for card in sorted((Path(__file__).parents[1] / "roles").glob("*/ROLE.md")):
        before, front, body = card.read_text().split("+++\n")
        fields = tomllib.loads(front)
        assert not before and fields.keys() == {"family", "effort", "axis"}
        assert fields["effort"] in ("low", "medium", "high") and fields["axis"].isalpha()
        assert len(body.encode()) < 1100  # every request carries it
        found.setdefault(fields["family"], []).append(card.parent.name)
    assert found == {family: names.split() for family, names in FAMILIES.items()}
