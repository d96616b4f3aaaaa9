"""Files that are not plain UTF-8, and paths in any locale."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave.change.snapshot import read_snapshot, write_snapshot
from review_wave.change.text import decode
from review_wave.errors import BadInput
from review_wave.files import decode_prose
from support.changes import change, fates, patch, started

# In GBK, the first word is also valid UTF-8, for other characters.
CHINESE = "# 模式\nname = '目录'\ntotal = 1\n# 总数\n"
RUSSIAN = "Write-Host 'Привет, мир'\n# Это комментарий\n"


def test_gbk_is_shown_as_escapes_only_and_says_so(tmp_path):
    repo = started(tmp_path / "repo", {"a.py": CHINESE.encode("gbk"), "b.py": CHINESE})
    repo.write("a.py", CHINESE.replace("1", "2").encode("gbk"))
    repo.write("b.py", CHINESE.replace("1", "2"))
    legacy, modern = change(repo).files
    assert legacy.unreadable_bytes and not modern.unreadable_bytes
    assert legacy.patch.isascii() and write_snapshot([legacy]).isascii()
    assert rb" # \xc4\xa3\xca\xbd" in legacy.patch and "模式".encode() in modern.patch


def test_each_side_of_a_conversion_is_read_by_itself(tmp_path):
    repo = started(tmp_path / "repo", {"a.py": CHINESE.encode("gbk")})
    repo.write("a.py", CHINESE)
    assert "-# \\xd7\\xdc\\xca\\xfd\n+# 总数\n" in patch(change(repo)).decode()


def test_a_nul_in_source_is_shown_as_an_escape(tmp_path):
    repo = started(tmp_path / "repo", {"key.ts": "// é\njoin('\0')\nlet a = 1\n"})
    repo.write("key.ts", "// é\njoin('\0')\nlet a = 2\n")
    (file,) = change(repo).files
    assert file.patch.decode().endswith(" // é\n join('\\x00')\n-let a = 1\n+let a = 2\n")
    assert file.unreadable_bytes
    assert read_snapshot(write_snapshot([file])).contents["key.ts"][1] == r"join('\x00')"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16le", "utf-16be", "utf-32"])
@pytest.mark.parametrize("text", ["total = 1\n" * 3, RUSSIAN, CHINESE], ids=["en", "ru", "zh"])
def test_wide_text_is_listed_and_never_skipped(tmp_path, encoding, text):
    repo = started(
        tmp_path / "repo", {"a.ps1": text.encode(encoding), ".gitattributes": "a.* binary"}
    )
    repo.write("a.ps1", (text * 2).encode(encoding))
    for include in ([], ["a.ps1"]):
        assert "working-tree-encoding" in change(repo, include=include).unreviewed[0].reason


@pytest.mark.parametrize("encoding", ["UTF-16", "UTF-16LE", "GBK"])
def test_working_tree_encoding_is_honoured(tmp_path, encoding):
    rule = f"*.py text working-tree-encoding={encoding}\n"
    repo = started(tmp_path / "repo", {".gitattributes": rule, "a.py": CHINESE.encode(encoding)})
    for name in ("a.py", "new.py"):
        repo.write(name, CHINESE.replace("1", "2").encode(encoding))
    found = change(repo)
    assert [file.unreadable_bytes for file in found.files] == [False, False]
    assert " name = '目录'\n-total = 1\n+total = 2\n" in patch(found).decode()
    repo.commit()
    assert change(repo, "commit", "HEAD") == found
    for name in ("a.py", "wrong.py"):
        repo.write(name, b"odd \xff")
    repo.write("other.txt", "x")
    found = change(repo)
    assert fates(found) == {"other.txt": "added", "a.py": "unreviewed", "wrong.py": "unreviewed"}
    assert f"cannot read it as {encoding}" in found.unreviewed[0].reason


@given(st.binary() | st.text().map(str.encode))
def test_decoding_keeps_lines_and_never_mixes_escapes_with_guesses(data):
    text = decode(data)
    assert text.count("\n") == data.count(b"\n") and "\0" not in text
    assert text.isascii() or text.encode() == data.replace(b"\0", rb"\x00")


def test_a_rules_file_is_utf_8_or_is_refused_by_name():
    assert decode_prose("\ufeffRègle\r\n".encode(), "AGENTS.md") == "Règle\n"
    for encoding, line in (("utf-16", 1), ("utf-16le", 2), ("latin-1", 2)):
        with pytest.raises(BadInput, match=rf"^a/AGENTS.md is not UTF-8 text \(line {line}\)"):
            decode_prose("#\nRègle".encode(encoding), "a/AGENTS.md")


PROGRAM = """
import json, sys
from pathlib import Path
from review_wave.change import Rules
from review_wave.change.read import read_change
from review_wave.git.freeze import freeze
from review_wave.git.repository import Repository
from review_wave.git.search import Search
from review_wave.git.target import Target
out, base, *paths = sys.argv[1:]
found = freeze(Repository.discover(Path.cwd()), Target("base", base), paths, Path(out))
change = read_change(found, Rules())
with Search(found.trees.git, found.trees.new, "\\u65e5", change.files[0].path, False) as hits:
    seen = [hit.path for hit in hits], list(found.trees.read("new", [change.files[0].path]))
listed = [[item.path for item in items] for items in (change.files, change.skipped)]
print(json.dumps([sys.getfilesystemencoding(), found.label, *listed, *seen]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, file names are always UTF-8")
@pytest.mark.parametrize(("locale", "encoding"), [("C", "ascii"), ("latin", "iso8859-1")])
def test_paths_are_the_same_in_every_locale(tmp_path, locale, encoding):
    if locale == "latin":
        build = ["localedef", "-c", "-i", "POSIX", "-f", "ISO-8859-1", tmp_path / locale]
        if shutil.which("localedef"):
            subprocess.run(build, capture_output=True, check=False)
        if not (tmp_path / locale / "LC_CTYPE").exists():
            pytest.skip("needs localedef and its character maps")
    repo = started(tmp_path / "dépôt", {"été/.gitattributes": "généré.py linguist-generated\n"})
    repo.git("branch", "début")
    repo.git("switch", "-c", "thème")
    for name in ("été/ü/日本.py", "été/généré.py", "été/other.py"):
        repo.write(name, "日\n")
    env = {"LOCPATH": str(tmp_path), "LC_ALL": locale, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-Xutf8=0", "-c", PROGRAM, tmp_path / "ö", "début", "ü", "généré.py"]
    output = subprocess.check_output(command, cwd=repo.path / "été", env=os.environ | env)
    label, file = "thème against début, with uncommitted changes", ["été/ü/日本.py"]
    assert json.loads(output) == [encoding, label, file, ["été/généré.py"], file, file]
