import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave.secrets import screen
from review_wave.wave.pages import PAGE_BYTES
from review_wave.wave.tools import DEFINITIONS, Tools
from support.changes import frozen, started
from support.credentials import github_token, key_lines

TOKEN, KEY = github_token(), key_lines()
LONG = [f"строка {n} of the long file" for n in range(1, 2001)]
WIDE = "é" * 30_000 + " needle " + "z" * 9_000
FILES = {
    "app.py": "before\n",
    "gone.py": "removed\n",
    "src/my file.py": "one\r\n\x0ctwo\u2028\nthree",
    "src/[id]/page.ts": "export default page\n",
    "conf.py": f"API_TOKEN = '{TOKEN}'\n" + "\n".join(KEY) + "\nlast = 1\n",
    "deploy.sh": f"login {TOKEN}\n",
    "long.txt": "\n".join(LONG) + "\n",
    "wide.txt": f"{WIDE}\nend\n",
    "latin.txt": b"caf\xe9\n",
    "empty": "",
    "logo.png": b"\x89PNG\0needle",
    "huge.txt": "needle\n" + "." * 4_000_000,
    ".env": "PASSWORD=canary\n",
    ".gitignore": "*.log\n",
    f"names/{TOKEN}": "named\n",
    **{f"many/{'abc'[n % 3]}/{'module_' * 8}{n}.c": "" for n in range(400)},
}


@pytest.fixture(scope="module")
def trees(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tools")
    (folder / "outside").write_text("canary\n")
    repo = started(folder / "my repo", FILES)
    (repo.path / "lib").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    repo.write("app.py", "after\n")
    repo.write("debug.log", "canary\n")
    (repo.path / "gone.py").unlink()
    (repo.path / "link").symlink_to("../outside")
    (repo.path / "up").symlink_to("..")
    found = frozen(repo).trees
    repo.write("app.py", "edited during the review\n")
    return found


@pytest.fixture(scope="module")
def make(trees):
    with ExitStack() as stack:
        yield (
            lambda cleared=(), calls=10**6, size=10**9, of=trees: stack.enter_context(
                closing(Tools(of, cleared, calls, size))
            )
        )


@pytest.fixture(scope="module")
def ask(make):
    tools = make()
    return lambda tool, **arguments: tools.answer("sw-engineer", tool, arguments)


def pages(ask, tool, **arguments):
    """The rows of every page, got by doing what each page says."""
    rows, more = [], {}
    while True:
        success, text, _ = ask(tool, **arguments, **more)
        assert success and len(text.encode()) <= PAGE_BYTES
        *page, note = text.split("\n")
        rows += page
        if not (more := {name: int(n) for name, n in re.findall(r"(\w+)=(\d+)", note)}):
            return rows


def test_the_definitions_are_small():
    assert len(json.dumps(DEFINITIONS)) < 1400


def test_both_frozen_sides_are_read(ask):
    assert ask("read_file", path="./app.py") == (True, "1| after\n[Lines 1-1 of 1.]", "app.py")
    assert ask("read_file", path="gone.py", side="old").text.startswith("1| removed\n")
    assert ask("search", pattern="before|after", side="old").text == "app.py:1| before\n"


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("src/my file.py", "1| one\r\n2| \x0ctwo\u2028\n3| three\n[Lines 1-3 of 3.]"),
        ("latin.txt", "1| caf\\xe9\n[Lines 1-1 of 1.]"),
        ("empty", "[The file is empty.]"),
        ("link", "[A symlink. This is the name of its target.]\n1| ../outside\n[Lines 1-1 of 1.]"),
    ],
)
def test_files_as_people_save_them(ask, path, text):
    assert ask("read_file", path=path, end_line=None).text == text


def test_a_range_gives_just_those_lines(ask):
    text = ask("read_file", path="long.txt", start_line=7, end_line=8).text
    assert text == f"7| {LONG[6]}\n8| {LONG[7]}\n[Lines 7-8 of 2000. Next: start_line=9]"


def test_pages_add_up_to_the_whole(ask):
    rows = [f"{n}| {line}" for n, line in enumerate(LONG, 1)]
    assert pages(ask, "read_file", path="long.txt") == rows
    assert pages(ask, "search", pattern="long file") == [f"long.txt:{row}" for row in rows]
    assert pages(ask, "list_files", path="**/*.c") == sorted(p for p in FILES if p.endswith(".c"))


def test_a_very_long_line_comes_in_parts_and_a_hit_shows_its_surroundings(ask):
    *parts, last = pages(ask, "read_file", path="wide.txt")
    assert "".join(part.removeprefix("1| ") for part in parts) == WIDE and last == "2| end"
    (hit,) = pages(ask, "search", pattern="needle")
    assert re.fullmatch("wide.txt:1\\| …é+ needle z+…", hit) and len(hit) < 300


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("read_file", {"path": "../outside"}, "outside the tree"),
        ("read_file", {"path": "/app.py"}, "outside the tree"),
        ("list_files", {"path": "src/../.."}, "outside the tree"),
        ("read_file", {"path": "up/outside"}, "up is a symlink"),
        ("read_file", {"path": "lib/a.c"}, "lib is a submodule"),
        ("read_file", {"path": "lib"}, "lib is a submodule"),
        ("read_file", {"path": ".git/config"}, "not on this side"),
        ("read_file", {"path": "debug.log"}, "ignored files"),
        ("read_file", {"path": "no\nsuch"}, "not on this side"),
        ("read_file", {"path": ".//.env/"}, "withheld"),
        ("read_file", {"path": "src"}, "not a file"),
        ("read_file", {"path": "logo.png"}, "binary file"),
        ("read_file", {"path": "huge.txt"}, "over the limit"),
        ("read_file", {"path": "app.py", "start_line": 2}, "has 1 line"),
        ("read_file", {"path": "long.txt", "start_line": 5, "end_line": 4}, "before start_line"),
        ("read_file", {"path": "app.py", "start_line": True}, "type integer"),
        ("read_file", {"path": "app.py", "side": "base"}, "new or old"),
        ("read_file", {"path": "app.py\0"}, "must be text"),
        ("read_file", {"file": "app.py"}, "only these keys: path"),
        ("read_file", {}, "needs path"),
        ("search", {"pattern": "canary", "path": ".env"}, "withheld"),
        ("search", {"pattern": "a", "path": "scr"}, "not on this side"),
        ("search", {"pattern": "page("}, "page("),
        ("list_files", {"path": "scr"}, "not on this side"),
        ("list_files", "src", "takes an object"),
        ("shell", {}, "no such tool"),
    ],
)
def test_a_refusal_names_its_cause(make, tool, arguments, cause):
    success, text, path = make().answer("sw-engineer", tool, arguments)
    assert not success and cause in text and path is None


def test_a_page_from_the_middle_of_a_key_is_masked(ask):
    text = ask("read_file", path="conf.py", start_line=9, end_line=9).text
    assert text.startswith("9| [masked private-key]\n")


def test_a_cleared_value_is_served_and_found(make):
    tools = make([screen(TOKEN.encode()).secrets[0].fingerprint])
    assert TOKEN in tools.answer("a", "read_file", {"path": "conf.py"}).text
    assert TOKEN in tools.answer("a", "search", {"pattern": TOKEN[:9] + ".*"}).text


@pytest.mark.parametrize(
    "shape", ["{}", "masked|{}", "last|{}", "(API_TOKEN|login).*{}", "^.*({}|\\[m)"]
)
@pytest.mark.parametrize("hidden", [TOKEN[:10], TOKEN[-8:], KEY[5][1:7], "PASSWORD=can"])
def test_search_answers_a_right_guess_as_it_does_a_wrong_one(ask, shape, hidden):
    right, wrong = (ask("search", pattern=shape.format(re.escape(g))) for g in (hidden, "q0q0q0"))
    assert right == wrong and right.success


def test_plain_words_find_the_visible_part_of_a_masked_line(ask):
    found = ask("search", pattern="api_token", ignore_case=True)
    assert found.text == "conf.py:1| API_TOKEN = '[masked github-token]'\n"


def test_a_path_narrows_by_folder_or_glob(ask):
    for path in ("src/[id]", "*.ts", "src/**/*.ts", "src/[id]/*"):
        assert ask("list_files", path=path).text == "src/[id]/page.ts\n"
        assert pages(ask, "search", pattern="e", path=path) == [
            "src/[id]/page.ts:1| export default page"
        ]


def test_a_large_folder_is_summarised_and_special_entries_are_marked(ask):
    rows = pages(ask, "list_files")
    assert {"many/ (400 files)", ".env (withheld)", "link (symlink)", "lib (submodule)"} < set(rows)
    assert "debug.log" not in rows and "gone.py" not in rows
    assert ask("list_files", path="names").text == "names/[masked github-token]\n"


def test_each_reviewer_has_its_own_calls_also_across_threads(make):
    tools = make(calls=5)
    with ThreadPoolExecutor(8) as pool:
        answers = list(
            pool.map(lambda r: tools.answer(r, "read_file", {"path": "app.py"}), "ab" * 9)
        )
    assert [sum(answer.success for answer in answers[n::2]) for n in (0, 1)] == [5, 5]
    assert all("after" in text if success else "budget" in text for success, text, _ in answers)


def test_the_last_page_shrinks_to_the_bytes_that_are_left(make):
    tools = make(size=20_000)
    answers = [tools.answer("a", "read_file", {"path": "long.txt"}) for _ in range(3)]
    assert [answer.success for answer in answers] == [True, True, False]
    assert 19_000 < sum(len(answer.text.encode()) for answer in answers[:2]) <= 20_000


@pytest.mark.parametrize("lose", ["blob", "repository"])
def test_lost_objects_are_a_failure_and_never_an_empty_result(make, tmp_path, lose):
    repo = started(tmp_path / "repo")
    tools = make(of=frozen(repo).trees)
    blob = repo.git("rev-parse", "HEAD:app.py")
    shutil.rmtree(repo.path / (f".git/objects/{blob[:2]}" if lose == "blob" else ".git"))
    for tool, arguments in [("search", {"pattern": "one"}), ("read_file", {"path": "app.py"})]:
        success, text, _ = tools.answer("a", tool, arguments)
        assert not success and "git" in text


def test_nothing_is_read_after_closing(make):
    tools = make()
    tools.close()
    for tool, arguments in [("search", {"pattern": "a"}), ("read_file", {"path": "app.py"})]:
        assert tools.answer("a", tool, arguments) == (False, "The review has ended.", None)


VALUES = st.one_of(
    st.sampled_from(
        [*list(FILES)[:9], ".env", "old", "\ud800", ":(top)", "--help", 10**30, [], 1.5]
    ),
    st.text(r"a.*/\[](){}?+|^-1" + "\n", max_size=8),
    st.integers(-1, 3000),
    st.booleans(),
)


@given(st.sampled_from(DEFINITIONS), st.data())
def test_any_call_gets_a_bounded_answer_without_a_secret(ask, definition, data):
    schema = definition["inputSchema"]
    required = dict.fromkeys(schema["required"], VALUES)
    optional = {name: VALUES for name in schema["properties"] if name not in required}
    arguments = data.draw(st.fixed_dictionaries(required, optional=optional))
    text = ask(definition["name"], **arguments).text
    assert 0 < len(text.encode()) <= PAGE_BYTES
    assert not any(hidden in text for hidden in (TOKEN, KEY[3], "canary"))
