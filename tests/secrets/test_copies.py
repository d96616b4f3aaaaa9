import os

import pytest

from review_wave.secrets.copies import copies
from support.changes import change, fates, started


def test_only_a_file_with_the_bytes_of_a_sensitive_one_is_a_copy(tmp_path):
    files = dict.fromkeys([".env", "notes.txt", ".env.example"], "HOST=db.corp\n")
    files |= {"same-size.txt": "HOST=db.home\n", "a.key": "", "__init__.py": ""}
    files |= {"build.log": "plain output\n", "saved.log": "plain output\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    os.mkfifo(tmp_path / "pipe.env")
    others = [".env", "a.key", "build.log", "pipe.env", "gone.pem"]
    sizes = {name: len(text) for name, text in files.items() if name not in others}
    assert copies(tmp_path, sizes, others) == {"notes.txt": ".env"}


@pytest.mark.parametrize("original", [".env", "api/.env", "private/prod.env", "untracked.key"])
def test_an_untracked_copy_is_left_out_of_a_change(tmp_path, original):
    repo = started(tmp_path / "repo", {".gitignore": ".env\nprivate/\n"})
    repo.write(original, "PIN=open sesame\n")
    repo.write("docs/notes.txt", "PIN=open sesame\n")
    repo.write("docs/other.txt", "PIN=open please\n")
    found = change(repo)
    assert fates(found)["docs/other.txt"] == "added"
    reasons = {item.path: item.reason for item in found.skipped}
    assert f"a copy of {original}" in reasons["docs/notes.txt"]
