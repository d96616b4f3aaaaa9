"""Whole reviews of changes that are not plain source. The answers are scripted."""


def test_a_change_of_only_a_huge_lock_file_is_reviewed_from_its_hunks(project, provider, cli):
    lock = "".join(f'"package-{number}": "1.0.0"\n' for number in range(200_000))
    project.write("yarn.lock", lock)
    project.commit()
    project.write("yarn.lock", lock.replace('"package-9": "1.0.0"', '"package-9": "6.6.6"'))
    outcome = cli("review", "--yes", "--quick", "--format", "json")
    assert outcome.code == 0 and outcome.json["coverage"]["reviewed"] == ["yarn.lock"], outcome
    (request,) = provider.requests
    assert '"6.6.6"' in request.context and "package-999" not in request.context


def test_a_rules_file_in_utf_16_stops_the_review_before_it_is_paid_for(project, provider, cli):
    project.write("AGENTS.md", "Avoid globals.\n".encode("utf-16"))
    project.commit()
    project.write("app.py", "x = 1\n")
    outcome = cli("review", "--yes")
    assert outcome.code == 2 and "AGENTS.md in the base revision is not UTF-8" in outcome.err
    assert not provider.requests
