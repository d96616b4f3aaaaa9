import os

import pytest

from review_wave.secrets.copies import copies
from support.changes import change, fates, patch, started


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


def test_a_copy_that_git_holds_is_withheld_on_either_side(tmp_path):
    pin = "PIN=open sesame\nHOST=db.corp\n"
    base = dict.fromkeys(["gone.txt", "scrubbed.txt", ".env.example"], pin)
    repo = started(tmp_path / "repo", {".gitignore": ".env\n", "filled.txt": "", **base})
    repo.write(".env", pin.replace("\n", "\r\n"))
    repo.git("rm", "gone.txt")
    repo.write("scrubbed.txt", "PIN=\n")
    repo.write("filled.txt", pin)
    repo.write(".env.example", f"{pin}PORT=1\n")
    repo.git("add", "--all")
    expected = dict.fromkeys(["scrubbed.txt", "filled.txt"], "unreviewed")
    expected |= {"gone.txt": "skipped", ".env.example": "modified"}
    assert fates(change(repo)) == fates(change(repo, "staged")) == expected
    repo.commit()
    assert fates(change(repo, "commit", "HEAD")) == expected
    assert b"+PIN=open" in patch(change(repo, "commit", "HEAD", include=["filled.txt"]))
