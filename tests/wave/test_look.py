import re
import shutil
import sys
from contextlib import ExitStack, closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review_wave.change.text import ESCAPES
from review_wave.hosts.base import Budget
from review_wave.secrets import screen
from review_wave.wave.look import CALL_BYTES, SCHEMA, Look
from review_wave.wave.view import View
from support.changes import frozen, started
from support.credentials import github_token, key_lines

TOKEN, KEY = github_token(), key_lines()
LONG = [f"строка {n} of the long file" for n in range(1, 4001)]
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
    "src/lib.go": "package a\n\nfunc Sum(a int) int {\n\treturn a\n}\n\nvar b = Sum(1)\n",
    "gbk.txt": "名字\n".encode("gbk") + "一 = 1\n".encode("gbk"),
    "src/tests/test_a.py": "assert one\n",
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
            lambda cleared=(), calls=10**6, size=10**9, of=trees: Look(
                stack.enter_context(closing(View(of, cleared))), Budget(calls=calls, bytes=size)
            )
        )


@pytest.fixture(scope="module")
def ask(make):
    """The rows that answer one request, without its title and the budget."""
    return lambda kind, **request: make().answer({kind: [request]}).answer.split("\n")[1:-1]


def test_a_call_is_a_batch_and_ends_with_the_budget(make):
    call = make(calls=3, size=10_000).answer(
        {
            "read": [{"path": "./app.py"}, {"path": "no"}, {"path": "gone.py", "side": "old"}],
            "search": [{"pattern": "before|after", "side": "old", "path": None}],
            "list": [{"path": "src/tests"}],
        }
    )
    assert call.answer.split("\n") == [
        *("## read ./app.py", "1| after"),
        *("## read no", "This path matched no file on the new side. Ignored files are left out."),
        *("## read gone.py (old)", "1| removed"),
        *("## search before|after (old)", "app.py", "1: before"),
        *("## list src/tests", "src/tests/test_a.py"),
        "[Budget left: 2 calls, 9.8 KB.]",
    ]
    assert call.success and call.paths == ("app.py", "gone.py")


@pytest.mark.parametrize(
    ("path", "rows"),
    [
        ("src/my file.py", ["1| one\r", "2| \x0ctwo\u2028", "3| three"]),
        ("latin.txt", ["1| caf\\xe9", f"[{ESCAPES}]"]),
        ("empty", ["[The file is empty.]"]),
        ("link", ["1| ../outside", "[A symlink. This is the name of its target.]"]),
    ],
)
def test_files_as_people_save_them(ask, path, rows):
    assert ask("read", path=path, end_line=None) == rows


def test_a_line_that_only_looks_like_utf8_is_shown_as_it_is_read(ask):
    (_, row) = ask("search", pattern=" = 1", path="gbk.txt", context=0)
    assert row == "2: \\xd2\\xbb = 1" == ask("read", path="gbk.txt")[1].replace("|", ":")


def test_a_range_gives_just_those_lines(ask):
    rows = ask("read", path="long.txt", start_line=7, end_line=8)
    assert rows == [f"7| {LONG[6]}", f"8| {LONG[7]}", "[The file has 4,000 lines.]"]


def test_doing_what_each_note_says_gives_the_whole_file(ask):
    rows, rest = [], {"start_line": 1}
    while rest:
        *page, note = ask("read", path="long.txt", **rest)
        rows, rest = rows + page, {name: int(n) for name, n in re.findall(r"(\w+)=(\d+)", note)}
    assert rows == [f"{n}| {line}" for n, line in enumerate(LONG, 1)]


def test_a_definition_is_read_by_name_and_any_other_name_is_searched(ask):
    body = ["3| func Sum(a int) int {", "4| \treturn a", "5| }"]
    assert ask("read", name="a.Sum()") == ["src/lib.go", *body]
    assert ask("read", name="export") == ["src/[id]/page.ts", "1: export default page"]


def test_lines_that_the_conversation_holds_are_not_sent_again(trees):
    with closing(View(trees, ())) as view:
        look = Look(view, Budget(calls=3, bytes=9_000, held={"long.txt": [(2, 6)]}))
        first = look.answer({"read": [{"path": "long.txt", "end_line": 7}]}).answer.split("\n")
        again = look.answer({"read": [{"path": "long.txt", "end_line": 7}]}).answer.split("\n")
    assert first[1:4] == [f"1| {LONG[0]}", "[2-6: see above]", f"7| {LONG[6]}"]
    assert again[1] == "[1-7: see above]"


def test_the_rest_of_a_line_that_was_cut_can_still_be_searched(make):
    (look := make()).answer({"read": [{"path": "wide.txt"}]})
    assert " needle z" in look.answer({"search": [{"pattern": "needle"}]}).answer


def test_what_models_really_send_is_understood(ask):
    assert ask("read", path="/app.py", start_line=0, end_line=0) == ["1| after"]
    assert ask("search", pattern="(?i)AFTER") == ["app.py", "1: after"]
    assert ask("list", path="src/[a-m]*.go") == ["src/lib.go"]


def test_a_large_read_starves_no_other_request(make):
    reads = [{"path": "long.txt"}, {"path": "long.txt", "start_line": 2001}, {"path": "app.py"}]
    text = make().answer({"read": reads}).answer
    assert CALL_BYTES - 2_000 < len(text.encode()) <= CALL_BYTES
    assert "\n500| " in text and "\n2500| " in text and "\n1| after\n" in text


def test_requests_past_the_room_of_one_call_are_counted(make):
    text = make().answer({"read": [{"path": "long.txt"}] * 200}).answer
    assert len(text.encode()) <= CALL_BYTES
    assert f"the last {200 - text.count('## read')} requests" in text


def test_a_search_gives_each_line_of_context_once(ask):
    rows = ask("search", pattern=" (1|3|20) of", context=1)
    assert [row.split()[0] for row in rows] == [
        "long.txt",
        "1:",
        "2|",
        "3:",
        "4|",
        "19|",
        "20:",
        "21|",
    ]
    assert len(ask("search", pattern=" 20 of")) == 2
    assert len(ask("search", pattern=" 20 of", context=48)) == 12


def test_a_broad_search_or_list_says_what_it_left_out(ask):
    *rows, note = ask("search", pattern="long file")
    assert "Left out: the later matches" in note and len(rows) > 50
    *rows, note = ask("search", pattern="e")
    assert "long.txt (4,000)" in rows and "these are counts" in note
    *rows, note = ask("list", path="**/*.c")
    assert f"Left out: {400 - len(rows)} more" in note


def test_a_very_long_line_is_cut_aloud_and_a_hit_shows_its_surroundings(ask):
    first, last = ask("read", path="wide.txt")
    assert "Left out: 31,008 more characters" in first and last == "2| end"
    name, hit = ask("search", pattern="needle", context=0)
    assert name == "wide.txt" and re.fullmatch("1: …é+ needle z+…", hit) and len(hit) < 300


@pytest.mark.parametrize(
    ("kind", "request_", "cause"),
    [
        ("read", {"path": "../outside"}, "outside the tree"),
        ("read", {"path": "~/app.py"}, "outside the tree"),
        ("list", {"path": "src/../.."}, "outside the tree"),
        ("read", {"path": "up/outside"}, "up is a symlink"),
        ("read", {"path": "lib/a.c"}, "lib is a submodule"),
        ("read", {"path": "lib"}, "lib is a submodule"),
        ("read", {"path": ".git/config"}, "matched no file"),
        ("read", {"path": "debug.log"}, "Ignored files"),
        ("read", {"path": "no\nsuch"}, "matched no file"),
        ("read", {"path": ".//.env/"}, "withheld"),
        ("read", {"path": "src"}, "not a file"),
        ("read", {"path": "logo.png"}, "binary file"),
        ("read", {"path": "huge.txt"}, "over the limit"),
        ("read", {"path": "app.py", "start_line": 2}, "has 1 line"),
        ("read", {"path": "long.txt", "start_line": 5, "end_line": 4}, "before start_line"),
        ("read", {"path": "app.py", "start_line": True}, "Expected `int`"),
        ("read", {"path": "app.py", "side": "base"}, "$.side"),
        ("read", {"path": "app.py\0"}, "$.path"),
        ("read", {"file": "app.py"}, "The keys are path, name, start_line"),
        ("read", {"name": "()"}, "that of a function or type"),
        ("search", {"pattern": "canary", "path": ".env"}, "withheld"),
        ("search", {"pattern": "a", "path": "scr"}, "matched no file"),
        ("search", {"pattern": "a", "path": "*.rs"}, "matched no file"),
        ("search", {"pattern": "page("}, "Unmatched" if sys.platform == "linux" else "paren"),
        ("list", {"path": "scr"}, "matched no file"),
        ("list", "src", "Expected `object`"),
        ("shell", {}, "The keys are read, search, list"),
    ],
)
def test_a_refusal_names_its_cause_and_is_the_models_own_doing(make, kind, request_, cause):
    call = (look := make()).answer({kind: [request_]})
    assert not call.success and cause in call.answer and call.paths == ()
    assert look.breakdown is None


def test_lines_from_the_middle_of_a_key_are_masked(ask):
    assert ask("read", path="conf.py", start_line=9, end_line=9)[0] == "9| [masked private-key]"
    assert not any(KEY[-2] in row for row in ask("search", pattern="last = 1", context=9))


def test_a_cleared_value_is_served_and_found(make):
    look = make([screen(TOKEN.encode()).secrets[0].fingerprint])
    assert TOKEN in look.answer({"read": [{"path": "conf.py"}]}).answer
    assert TOKEN in look.answer({"search": [{"pattern": TOKEN[:9] + ".*"}]}).answer


@pytest.mark.parametrize(
    "shape", ["{}", "masked|{}", "last|{}", "(API_TOKEN|login).*{}", "^.*({}|\\[m)"]
)
@pytest.mark.parametrize("hidden", [TOKEN[:10], TOKEN[-8:], KEY[5][1:7], "PASSWORD=can"])
def test_search_answers_a_right_guess_as_it_does_a_wrong_one(ask, shape, hidden):
    right, wrong = (ask("search", pattern=shape.format(re.escape(g))) for g in (hidden, "q0q0q0"))
    assert right == wrong


def test_plain_words_find_the_visible_part_of_a_masked_line(ask):
    rows = ask("search", pattern="api_token", ignore_case=True, context=0)
    assert rows == ["conf.py", "1: API_TOKEN = '[masked github-token]'"]


@pytest.mark.parametrize(
    "path", ["src/[id]", "*.ts", "src/*.ts", "src/**/*.ts", "src/[id]/*", "pa*.ts", "*/[id]"]
)
def test_a_path_narrows_by_folder_or_glob(ask, path):
    assert ask("list", path=path) == ["src/[id]/page.ts"]
    assert ask("search", pattern="e", path=path) == ["src/[id]/page.ts", "1: export default page"]


def test_a_large_folder_is_summarised_and_special_entries_are_marked(ask):
    rows = ask("list")
    assert {"many/ (400 files)", ".env (withheld)", "link (symlink)", "lib (submodule)"} < set(rows)
    assert "debug.log" not in rows and "gone.py" not in rows
    assert ask("list", path="names") == ["names/[masked github-token]"]


@pytest.mark.parametrize("budget", [{"calls": 2}, {"size": 80_000}])
def test_the_last_call_says_that_it_is_the_last(make, budget):
    look = make(**budget)
    calls = [look.answer({"read": [{"path": "long.txt"}]}) for _ in range(3)]
    assert [(c.success, "spent" in c.answer) for c in calls] == [(1, 0), (1, 1), (0, 1)]
    assert sum(len(call.answer.encode()) for call in calls) <= budget.get("size", 128_000)


@pytest.mark.parametrize("lose", ["blob", "repository"])
@pytest.mark.parametrize(
    "asked", [{"search": [{"pattern": "one"}]}, {"read": [{"path": "app.py"}]}]
)
def test_lost_objects_are_our_failure_and_never_an_empty_result(make, tmp_path, lose, asked):
    repo = started(tmp_path / "repo")
    look = make(of=frozen(repo).trees)
    blob = repo.git("rev-parse", "HEAD:app.py")
    shutil.rmtree(repo.path / (f".git/objects/{blob[:2]}" if lose == "blob" else ".git"))
    assert not look.answer(asked).success and "git" in look.breakdown


def test_nothing_is_read_after_closing(trees):
    (view := View(trees, ())).close()
    asked = {"search": [{"pattern": "a"}], "read": [{"path": "app.py"}]}
    call = Look(view, Budget(calls=1, bytes=9_000)).answer(asked)
    assert not call.success and call.answer.count("The review has ended.") == 2


VALUES = st.one_of(
    st.sampled_from(
        [*list(FILES)[:9], ".env", "old", "\ud800", ":(top)", "--help", 10**30, [], 1.5]
    ),
    st.text(r"a.*/\[](){}?+|^-1" + "\n", max_size=8),
    st.integers(-1, 3000),
    st.booleans(),
)
REQUESTS = {
    kind: st.lists(
        st.dictionaries(st.sampled_from([*array["items"]["properties"]]), VALUES, max_size=2),
        max_size=3,
    )
    for kind, array in SCHEMA["properties"].items()
}


@given(st.fixed_dictionaries({}, optional=REQUESTS) | VALUES, st.integers(2_000, 200_000))
def test_any_call_gets_a_bounded_answer_without_a_secret(trees, arguments, size):
    with closing(View(trees, ())) as view:
        text = (look := Look(view, Budget(calls=1, bytes=size))).answer(arguments).answer
    assert 0 < len(text.encode()) <= min(size, CALL_BYTES) and look.breakdown is None
    assert not any(hidden in text for hidden in (TOKEN, KEY[3], "canary"))
