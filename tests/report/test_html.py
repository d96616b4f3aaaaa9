"""The page, in Chromium and in Firefox."""

import hashlib
import re
import shutil
from itertools import count, pairwise

import pytest

from review_wave.records.result import Coverage, Step, Stop
from review_wave.records.review import CodeLine, Decision
from review_wave.records.run import Gate, Omission
from review_wave.report import render
from support import provider as model
from support.browsers import firefox
from support.machine import Machine
from support.reports import HOSTILE, check, crowded, finding, preview, report, reviewer, wave
from support.repos import Repo
from support.stories import eventually

pytestmark = [pytest.mark.system, pytest.mark.xdist_group("browsers")]

PAGER = """\
diff --git a/pager.py b/pager.py
--- a/pager.py
+++ b/pager.py
@@ -2,2 +2,3 @@
     start = number * size
-    return items[start:]
+    return items[start:-1]
+# </div><script>alert(1)</script> \u202e
"""
FINDINGS = (
    finding(1, tier="low"),
    finding(2, tier="critical", roles=("challenger", "sw-engineer")),
    finding(3, tier="medium", roles=("qa (agent)",), path="app.py"),
)
DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 380, "height": 700}


@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "These tests need chromium or google-chrome on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def firefox_page(tmp_path_factory):
    with firefox(tmp_path_factory.mktemp("firefox")) as page:
        yield page


@pytest.fixture
def chromium_page(chromium):
    """Any request, dialog, script error or policy violation fails the test."""
    trouble, page = [], chromium.new_page(offline=True)
    page.on("request", lambda sent: sent.url.endswith(".html") or trouble.append(sent))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what, event=event: trouble.append((event, what)))
    yield page
    page.context.close()
    assert not trouble


@pytest.fixture(params=["chromium", "firefox"])
def page(request):
    page = request.getfixturevalue(f"{request.param}_page")
    page.goto("about:blank")
    page.set_viewport_size(DESKTOP)
    return page


@pytest.fixture
def write(tmp_path):
    """Write a report's page, and give its address."""
    numbers = count()

    def write(whole, files=("pager.py",)):
        patch = "".join(PAGER.replace("pager.py", name) for name in files).encode()
        (tmp_path / "waves/1").mkdir(parents=True, exist_ok=True)
        (tmp_path / "waves/1/diff.patch").write_bytes(patch)
        waves = (wave(files=files, diff_sha256=hashlib.sha256(patch).hexdigest()),)
        whole = whole.replace(run_dir=str(tmp_path), run=whole.run.replace(waves=waves))
        (file := tmp_path / f"{next(numbers)}.html").write_bytes(render(whole, "html").encode())
        return file.as_uri()

    return write


def shown(page, selector, what="innerText"):
    """Give a property of each visible element."""
    parts = "[...document.querySelectorAll(selector)].filter((part) => part.checkVisibility())"
    return page.evaluate(f"(selector) => {parts}.map((part) => part.{what})", selector)


def visible(page):
    return shown(page, ".finding", "dataset.tier")


def assert_seen(page, selector):
    """It is what a click at its corner would hit."""
    is_seen = """(selector) => {
      const part = document.querySelector(selector), box = part?.getClientRects()[0];
      return !!box && part.contains(document.elementFromPoint(box.left + 30, box.top + 8));
    }"""
    eventually(lambda: page.evaluate(is_seen, selector), 10)


def press(page, *keys):
    """Give the id of what has the focus after each key."""
    return [
        page.keyboard.press(k) or page.evaluate("() => document.activeElement.id") for k in keys
    ]


def find(page, text):
    page.keyboard.press("/")
    page.keyboard.type(text)
    return shown(page, "#files a", "textContent")


def test_a_finding_sits_under_its_line_even_without_scripts(chromium, write):
    with chromium.new_context(java_script_enabled=False) as context:
        (page := context.new_page()).goto(write(report()))
        assert page.inner_text("h1") == "Does not pass: 1 open finding is high or worse"
        assert page.title().startswith("shop (main) | Does not pass")
        cited = page.text_content(".rows:has(+ .finding) > :last-child")
        assert cited == "    return items[start:-1]" and visible(page) == ["high"]
        for words in ("app.py", "ab" * 32, "No code was run.", "--reject"):
            assert words in page.text_content("main")


def test_filters_by_tier_and_role(page, write):
    page.goto(write(report(findings=FINDINGS)))
    assert visible(page) == ["critical", "low", "medium"]
    page.click("[value=sw-engineer]")
    assert visible(page) == ["critical", "medium"]
    page.click("[value=critical]")
    assert visible(page) == ["medium"]
    assert shown(page, "output") == ["1 of 3 open shown."] and len(shown(page, "#index a")) == 1


def test_the_keyboard_filters_and_walks_the_findings_worst_first(page, write):
    page.goto(write(report(findings=FINDINGS)))
    page.click(".file summary")
    page.evaluate("() => document.querySelector('#find').focus()")
    press(page, "Tab", "Tab", "Space")
    assert press(page, *"jjjk") == ["finding-F2", "finding-F1", "finding-F1", "finding-F2"]
    press(page, "j", "j")
    assert shown(page, "#notice") == ["There is no further finding."]
    page.click("[value=medium]")
    assert press(page, *"jj") == ["finding-F2", "finding-F3"]


@pytest.mark.parametrize("make", [report, preview])
def test_outside_text_stays_text(page, write, make):
    whole = crowded(3, 4, HOSTILE, make)
    gates = (whole.result.gates[0].replace(name=HOSTILE),)
    page.goto(write(whole.replace(result=whole.result.replace(gates=gates))))
    assert "<img" in "".join(find(page, "other"))
    assert page.evaluate("() => [document.scripts.length, document.images.length]") == [1, 0]
    assert "</div><script>alert(1)</script> \\u202e" in shown(page, ".file", "textContent")[0]
    assert "<img src=x onerror=alert(1)>" in shown(page, "main")[0]


def test_it_follows_the_colour_scheme(chromium_page, write):
    chromium_page.goto(write(report()))
    for scheme, colour in (("light", "rgb(245, 246, 248)"), ("dark", "rgb(16, 19, 24)")):
        chromium_page.emulate_media(color_scheme=scheme)
        assert chromium_page.evaluate("getComputedStyle(document.body).backgroundColor") == colour


def test_it_fits_a_phone_which_has_buttons_to_walk_the_findings(page, write):
    page.goto(write(crowded(3, 4, "x" * 200)))
    assert not shown(page, "#walk")
    page.set_viewport_size(PHONE)
    page.click("#finding-F3 .commands summary")
    assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
    for direction, id_ in (("1", "F2"), ("1", "F1"), ("-1", "F2")):
        page.click(f"#walk [value='{direction}']")
        assert_seen(page, f"#finding-{id_}:focus h3")


def test_of_500_files_only_those_with_findings_are_open(page, write):
    page.goto(write(report(), (*(f"f{n}.py" for n in range(499)), "pager.py")))
    assert shown(page, ".file[open] > summary code") == ["pager.py"]
    page.click(".others > summary")
    assert len(shown(page, ".file")) == 500


def test_counts_and_badges_follow_the_filters_and_leave_out_closed_findings(page, write):
    page.goto(write(report(findings=(*FINDINGS, finding(4, tier="low", disposition="rejected")))))

    def counts():
        return "".join(text.split()[-1] for text in shown(page, "label")), shown(page, ".badge")

    assert counts() == ("111121", ["2 findings"])
    page.click("[value=critical]")
    assert counts() == ("111011", ["1 finding"])
    page.click("[value=sw-engineer]")
    assert counts() == ("110011", [])


def test_a_file_holds_and_counts_a_finding_outside_its_hunks(page, write):
    far = finding(2, tier="critical", line=90, excerpt=(CodeLine(number=90, text="far()"),))
    page.goto(write(report(findings=(finding(), far))))
    assert shown(page, ".badge") == ["2 findings"]
    assert shown(page, ".file #finding-F2 .cited") == ["> 90 | far()"]


def test_a_file_with_another_place_of_a_finding_links_to_it(page, write):
    lead, files = finding(), ("pager.py", *(f"f{n}.py" for n in range(30)))
    places = (lead.location, lead.location.replace(path="f29.py"))
    page.goto(write(report(findings=(lead.replace(places=places),)), files))
    assert shown(page, ".file[open] > summary code") == ["pager.py", "f29.py"]
    page.click(".also a")
    assert_seen(page, "#finding-F1:focus h3")


def test_a_second_finding_on_a_line_is_seen_with_its_code(page, write):
    page.goto(write(report(findings=(finding(why="Long. " * 900), finding(2)))))
    press(page, "j", "j")
    assert_seen(page, "#finding-F2 .cited")


def test_the_list_says_what_is_confirmed_or_upheld(page, write):
    confirmed = Decision(finding="F1", action="confirm", why="Seen.", by="user")
    page.goto(write(report(findings=(finding(decision=confirmed), finding(2, check=check())))))
    assert shown(page, "#index small:first-of-type") == ["high, confirmed", "high, upheld"]


def test_a_command_is_one_click_from_being_copied(page, write):
    page.goto(write(report(findings=FINDINGS, status="incomplete")))
    page.click("#finding-F1 .commands summary")
    page.click("#finding-F1 .commands button")
    assert page.evaluate("() => `${getSelection()}`").endswith(' F1 --reject --why "TEXT"')


def test_a_link_to_a_finding_that_is_filtered_out_shows_it(page, write):
    page.goto(write(report(findings=FINDINGS)))
    page.click("[value=low]")
    page.evaluate("() => { location.hash = 'finding-F1' }")
    assert_seen(page, "#finding-F1 h3")


def test_a_link_may_shorten_an_id_and_says_if_there_is_none(page, write):
    address = write(report(findings=(finding(id="3f2a"), finding(2, id="3e00"))))
    page.goto(address + "#finding-beef")
    assert "has no finding beef" in shown(page, "#notice")[0]
    page.goto(address + "#finding-3e")
    assert_seen(page, "#finding-3e00:focus h3")
    assert not shown(page, "#notice")


LEFT_OUT = Coverage(
    reviewed=("pager.py",),
    skipped=tuple(Omission(path=f"{n}/yarn.lock", reason="lock file") for n in range(30)),
    unreviewed=(Omission(path="lib/utils.pyc", reason="too large"),),
    carried={},
)
FAILED = Gate(name="tests", command="pytest", state="failed", detail="exit 1")
LOW = tuple(finding(n, tier="low", why="Long. " * 400) for n in range(1, 5))
REFUTED = finding(9, disposition="rejected", check=check("refuted"))


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"gates": (FAILED,)}, "tests failed: exit 1"),
        (
            {"status": "incomplete", "verdict": None, "coverage": LEFT_OUT},
            "lib/utils.pyc too large",
        ),
        ({"findings": (*LOW, finding(9, path="app.py"))}, "high A page drops item 9"),
        ({"findings": (*LOW, REFUTED)}, "high A page drops item 9"),
        ({"reviewers": (reviewer(rating=4),)}, "Why it was rated so"),
    ],
)
def test_the_headline_links_to_its_reason(page, write, changes, words):
    page.goto(write(report(**{"findings": LOW, "reviewers": (reviewer(rating=2),)} | changes)))
    page.click("h1 a")
    assert_seen(page, "main :focus")
    assert shown(page, "main :focus")[0].startswith(words)


def test_the_finder_puts_the_file_that_was_named_first_and_knows_what_was_left_out(page, write):
    files = ("tests/test_utils.py", "a/very/long/way/to/utils.py", "pager.py")
    page.goto(write(report(coverage=LEFT_OUT, findings=FINDINGS), files))
    assert find(page, "utils.py") == [files[1], "lib/utils.pycnot reviewed", files[0]]
    press(page, "ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp", "Enter")
    assert_seen(page, "li.sought[data-note='not reviewed']")
    assert find(page, "29/yarn") == ["29/yarn.lockskipped"]
    press(page, "Enter")
    assert_seen(page, "li.sought[data-note=skipped]")
    assert find(page, "app.py") == ["app.pyhas a finding"]
    assert press(page, "Escape") == [""] and not shown(page, "#files a")


def test_the_colour_follows_the_threshold(page, write):
    medium = report(findings=FINDINGS[2:], reviewers=(reviewer(rating=2),))
    for tier, tone in ((None, "good"), ("medium", "bad")):
        page.goto(write(medium.replace(fail_on=tier)))
        assert shown(page, "header", "className") == [tone]


def test_a_failure_has_its_next_step_on_the_first_screen(page, write):
    stop = Stop(
        wave=1,
        code="late",
        cause="Late.",
        next_step="",
        recurrence=1,
        evidence_path=None,
        superseded=False,
    )
    steps = (Step(text="To try again:", commands=("run it",)),)
    page.goto(write(crowded(3, 40, status="failed", stops=(stop,), steps=steps)))
    assert_seen(page, "#next-step + .panel pre")


def test_a_retry_counts_each_reviewer_once(page, write):
    failed = (reviewer(state="not-accepted"), reviewer("qa", state="failed"))
    reviewers = (*failed, reviewer(), reviewer("qa"))
    page.goto(write(report(reviewers=reviewers, not_accepted=(finding(),))))
    assert "2 of 2" in shown(page, "header")[0] and visible(page) == ["high"]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Pages of a real run over 500 files, 25 with long hunks, before and after a rejection."""
    folder = tmp_path_factory.mktemp("large")
    repo = Repo(folder / "shop")
    repo.write("README", "A shop.\n")
    repo.commit()
    for n in range(500):
        lines = (
            f"value_{n}_{k} = {k}{' + 1' * (k % 97 == 0) * 70}"
            for k in range(1, 3 if n % 20 else 601)
        )
        repo.write(f"part{n // 50}/module_{n}.py", "\n".join([*lines, ""]))

    def script(request):
        found = [
            model.finding(
                f"wrong-{n}-{k}",
                f"part{int(n) // 50}/module_{n}.py:{k}: value_{n}_{k} = {k}",
                "Why: It is wrong. " * 20,
                tier="medium" if int(n) % 40 else "low",
            )
            for n in sorted(set(re.findall(r"value_(\d+)_590 ", request.context)))
            for k in (250, 590)
        ]
        return model.review(request, 2, found)

    with model.Provider(script) as provider:
        machine = Machine(folder / "machine", provider.url)
        machine.is_in_process, machine.provider = True, provider
        run = machine.run("review", "--yes", "--format", "json", cwd=repo.path).json
    assert (run["status"], len(run["findings"])) == ("complete", 50)
    pages = folder / "before.html", folder / "after.html"
    for page in pages:
        page.write_text(machine.run("show", "--format", "html", cwd=repo.path).out)
        rejected = run["run_id"], run["findings"][0]["id"], "--reject", "--why", "Meant."
        machine.run("resolve", *rejected, cwd=repo.path)
    return [page.as_uri() for page in pages]


@pytest.fixture
def addresses(page, large):
    """Open the large page, and give the addresses of its findings."""
    page.goto(large[0])
    return shown(page, "#index a", "hash")


def assert_on_screen(page, address):
    """Its title and its marked line can be seen, and the address names it."""
    line = f".rows:has(+ {address}) > :last-child"
    assert_seen(page, f"{address} h3")
    assert_seen(page, line)
    mark = page.evaluate("(line) => getComputedStyle(document.querySelector(line)).boxShadow", line)
    assert mark != "none" and page.evaluate("() => location.hash") == address


def test_each_finding_is_on_screen_after_j_and_after_a_click(page, addresses):
    assert len(addresses) == 50
    for address in addresses:
        page.keyboard.press("j")
        assert_on_screen(page, address)
    for address in addresses[::-5]:
        page.click(f"#index a[href='{address}']")
        assert_on_screen(page, address)


def test_a_link_opens_its_finding_even_after_a_decision(page, addresses, large):
    for address in addresses[1::16]:
        page.goto("about:blank")
        page.goto(large[1] + address)
        assert_on_screen(page, address)


def test_j_goes_on_from_a_reload_a_click_and_the_back_button(page, addresses):
    page.click(f"#index a[href='{addresses[30]}']")
    page.reload()
    page.keyboard.press("j")
    assert_on_screen(page, addresses[31])
    page.click(f"{addresses[5]} h3")
    page.keyboard.press("k")
    assert_on_screen(page, addresses[4])
    page.click(f"#index a[href='{addresses[40]}']")
    page.go_back()
    assert_on_screen(page, addresses[4])


def test_j_and_k_go_on_from_where_the_reader_has_scrolled_to(page, addresses):
    scroll = "(at) => { document.querySelector(at).closest('.file').scrollIntoView() }"
    for key, start, end in (("j", 20, 20), ("j", 40, 40), ("k", 10, 9)):
        page.evaluate(scroll, addresses[start])
        page.keyboard.press(key)
        assert_on_screen(page, addresses[end])


def test_a_link_to_a_section_outlasts_a_reload_and_the_back_button(page, addresses):
    page.click(f"#index a[href='{addresses[3]}']")
    page.click("#sections a[href='#reviewers']")
    page.reload()
    assert_seen(page, "#reviewers")
    page.click(f"#index a[href='{addresses[3]}']")
    assert_on_screen(page, addresses[3])
    page.go_back()
    assert_seen(page, "#reviewers")


def test_one_file_or_line_is_found_among_500(page, addresses):
    find(page, "part7 _377")
    press(page, "Enter")
    assert_seen(page, "[data-path$='_377.py'] [data-n='2']")
    for line, nearest, notice in ((100, 100, []), (900, 600, ["Line 900 is not in the diff."])):
        assert find(page, f"module_40.py:{line}") == [f"part0/module_40.py:{line}"]
        press(page, "Enter")
        assert_seen(page, f"[data-path$='_40.py'] .sought[data-n='{nearest}']")
        assert shown(page, "#notice") == notice


def test_links_do_not_overlap_in_a_short_window(page, addresses):
    page.set_viewport_size({"width": 1280, "height": 320})
    boxes = shown(page, "aside > *", "getBoundingClientRect().toJSON()")
    assert all(a["bottom"] <= b["top"] for a, b in pairwise(boxes))
    page.click("#sections a[href='#evidence']")
    assert_seen(page, "#evidence")


def test_print_clips_nothing(chromium_page, large):
    (page := chromium_page).goto(large[0])
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 900})
    clipped = """() => [...document.querySelectorAll("body *")].filter((part) =>
      getComputedStyle(part).overflow !== "visible" && part.checkVisibility()).length"""
    assert page.evaluate(clipped) == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
    assert len(visible(page)) == 50
