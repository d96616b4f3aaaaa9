import json

import pytest
from jsonschema import Draft202012Validator

from support.schemas import FOLDER, documents

DERIVED = documents()


@pytest.mark.parametrize("name", DERIVED)
def test_a_published_schema_is_the_one_that_its_record_derives(name):
    assert (FOLDER / name).read_text() == DERIVED[name], "run tests/support/schemas.py"
    Draft202012Validator.check_schema(json.loads(DERIVED[name]))


def test_no_published_schema_lacks_a_record():
    assert {path.name for path in FOLDER.iterdir()} == DERIVED.keys()
