"""The page, in Chromium."""

import hashlib
import re
import shutil
from itertools import pairwise

import pytest

from review_wave.records.result import Step, Stop
from review_wave.report import render
from support import provider as model
from support.machine import Machine
from support.reports import HOSTILE, crowded, finding, preview, report, reviewer, wave
from support.repos import Repo

pytestmark = [pytest.mark.system, pytest.mark.xdist_group("chromium")]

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


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "These tests need chromium or google-chrome on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Open a report. Any request, dialog, script error or policy violation fails the test."""
    trouble, file = [], tmp_path / "report.html"

    def note(what):
        trouble.append(what)

    def show(whole, patch=PAGER, files=("pager.py",), **options):
        (tmp_path / "waves/1").mkdir(parents=True, exist_ok=True)
        (tmp_path / "waves/1/diff.patch").write_bytes(patch.encode())
        waves = (wave(files=files, diff_sha256=hashlib.sha256(patch.encode()).hexdigest()),)
        whole = whole.replace(run_dir=str(tmp_path), run=whole.run.replace(waves=waves))
        file.write_bytes(render(whole, "html").encode())
        page = browser.new_page(offline=True, **options)
        page.on("request", lambda sent: sent.url == file.as_uri() or note(sent))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, note)
        page.goto(file.as_uri())
        return page

    yield show
    for context in browser.contexts:
        context.close()
    assert not trouble


def visible(page):
    return page.locator(".finding:visible").evaluate_all("all => all.map(f => f.dataset.tier)")


def test_a_finding_sits_under_its_line_even_without_scripts(show):
    page = show(report(), java_script_enabled=False)
    assert page.inner_text("h1") == "Does not pass: 1 open finding is high or worse"
    assert page.title().startswith("shop (main) | Does not pass")
    assert page.text_content(".rows:has(+ .finding) > :last-child") == "    return items[start:-1]"
    assert visible(page) == ["high"]
    for words in ("app.py", "ab" * 32, "No code was run."):
        assert words in page.text_content("main")


def test_filters_by_tier_and_role(show):
    page = show(report(findings=FINDINGS))
    assert visible(page) == ["critical", "low", "medium"]
    page.uncheck("[value=sw-engineer]")
    assert visible(page) == ["critical", "medium"]
    page.uncheck("[value=critical]")
    assert visible(page) == ["medium"]
    assert page.inner_text("output") == "1 of 3 open shown."
    assert page.locator("#index a:visible").count() == 1


def test_the_keyboard_filters_and_walks_the_findings_worst_first(show):
    page = show(report(findings=FINDINGS))
    page.click(".file summary")
    page.focus(".skip")
    for key in ("Tab", "Tab", "Space"):
        page.keyboard.press(key)
    walked = []
    for key in "jjjk":
        page.keyboard.press(key)
        walked.append(page.evaluate("document.activeElement.dataset.tier"))
    assert walked == ["critical", "low", "low", "critical"]


@pytest.mark.parametrize("make", [report, preview])
def test_outside_text_stays_text(show, make):
    page = show(crowded(3, 4, HOSTILE, make))
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    assert "</div><script>alert(1)</script> \\u202e" in page.text_content(".file")
    assert "<img src=x onerror=alert(1)>" in page.text_content("main")


def test_it_follows_the_colour_scheme_and_fits_a_phone(show):
    backgrounds = []
    for scheme in ("light", "dark"):
        size = {"width": 380, "height": 700}
        page = show(crowded(3, 4, "x" * 200), color_scheme=scheme, viewport=size)
        backgrounds.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert page.evaluate("document.documentElement.scrollWidth") <= 380
    assert backgrounds == ["rgb(245, 246, 248)", "rgb(16, 19, 24)"]


def test_of_500_files_only_those_with_findings_are_open(show):
    files = (*(f"f{n}.py" for n in range(499)), "pager.py")
    page = show(report(), "".join(PAGER.replace("pager.py", name) for name in files), files)
    assert page.locator(".file").count() == 500
    assert page.locator(".file[open] > summary code").all_inner_texts() == ["pager.py"]
    page.click("text=499 other files")
    assert page.is_visible("text=f498.py")


def test_counts_and_badges_follow_the_filters_and_leave_out_closed_findings(show):
    page = show(report(findings=(*FINDINGS, finding(4, tier="low", disposition="rejected"))))

    def counts():
        boxes = [text.split()[-1] for text in page.locator("label").all_inner_texts()]
        return "".join(boxes), page.locator(".file summary > .tag:visible").all_inner_texts()

    assert counts() == ("111121", ["2 findings"])
    page.uncheck("[value=critical]")
    assert counts() == ("111011", ["1 finding"])
    page.uncheck("[value=sw-engineer]")
    assert counts() == ("110011", [])


def test_a_link_to_a_finding_that_is_filtered_out_shows_it(show):
    page = show(report(findings=FINDINGS))
    page.uncheck("[value=low]")
    page.evaluate("location.hash = 'finding-F1'")
    page.wait_for_selector("#finding-F1:visible")


def test_the_colour_follows_the_threshold(show):
    medium = report(findings=FINDINGS[2:], reviewers=(reviewer(rating=2),))
    tones = [
        show(medium.replace(fail_on=tier)).get_attribute("header", "class")
        for tier in (None, "medium")
    ]
    assert tones == ["good", "bad"]


def test_a_failure_has_its_next_step_on_the_first_screen(show):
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
    page = show(crowded(3, 40, status="failed", stops=(stop,), steps=steps))
    assert page.locator("pre:text('run it')").bounding_box()["y"] < 600


def test_a_retry_counts_each_reviewer_once(show):
    reviewers = (reviewer(state="not-accepted"), reviewer("qa", state="failed"))
    page = show(
        report(reviewers=(*reviewers, reviewer(), reviewer("qa")), not_accepted=(finding(),))
    )
    assert "2 of 2" in page.inner_text("header") and visible(page) == ["high"]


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
        run = machine.run("review", "--yes", "--quick", "--format", "json", cwd=repo.path).json
    assert (run["status"], len(run["findings"])) == ("complete", 50)
    pages = folder / "before.html", folder / "after.html"
    for page in pages:
        page.write_text(machine.run("show", "--format", "html", cwd=repo.path).out)
        rejected = run["run_id"], run["findings"][0]["id"], "--reject", "--why", "Meant."
        machine.run("resolve", *rejected, cwd=repo.path)
    return [page.as_uri() for page in pages]


@pytest.fixture
def page(browser, large):
    page = browser.new_page(offline=True, viewport={"width": 1280, "height": 720})
    page.goto(large[0])
    yield page
    page.context.close()


def assert_on_screen(page, address):
    """Its title and its line are what a click there would hit, and the address names it."""
    page.wait_for_function(
        """address => {
          const card = document.querySelector(address);
          const line = card.previousElementSibling.lastChild;
          const isSeen = (part) => {
            const box = part.getBoundingClientRect();
            return part.contains(document.elementFromPoint(box.left + 30, box.top + 8));
          };
          const isMarked = getComputedStyle(line).boxShadow !== "none";
          const title = card.querySelector("h3");
          return location.hash === address && isSeen(title) && isSeen(line) && isMarked;
        }""",
        arg=address,
        timeout=20_000,
    )


def addresses(page):
    return page.locator("#index a").evaluate_all("all => all.map(link => link.hash)")


def test_each_finding_is_on_screen_after_j_and_after_a_click(page):
    assert page.locator(".file").count() == 500 and len(addresses(page)) == 50
    for address in addresses(page):
        page.keyboard.press("j")
        assert_on_screen(page, address)
    for address in reversed(addresses(page)):
        page.locator(f"#index a[href='{address}']").dispatch_event("click")
        assert_on_screen(page, address)


def test_a_link_opens_its_finding_even_after_a_decision(page, large):
    for address in addresses(page)[1::6]:
        page.goto("about:blank")
        page.goto(large[1] + address)
        assert_on_screen(page, address)


def test_j_goes_on_from_a_reload_a_click_and_the_back_button(page):
    known = addresses(page)
    page.click(f"#index a[href='{known[30]}']")
    page.reload()
    page.keyboard.press("j")
    assert_on_screen(page, known[31])
    page.click(f"{known[5]} h3")
    page.keyboard.press("k")
    assert_on_screen(page, known[4])
    page.click(f"#index a[href='{known[40]}']")
    page.go_back()
    assert_on_screen(page, known[4])


def test_one_file_is_found_among_500(page):
    page.keyboard.press("/")
    page.keyboard.type("part7 _377")
    page.keyboard.press("Enter")
    line = page.locator(".rows div:text-is('value_377_2 = 2')")
    line.wait_for()
    assert 0 < line.bounding_box()["y"] < 700


def test_links_do_not_overlap_in_a_short_window(page):
    page.set_viewport_size({"width": 1280, "height": 320})
    boxes = [part.bounding_box() for part in page.locator("aside > *").all()]
    assert all(a["y"] + a["height"] <= b["y"] for a, b in pairwise(boxes))
    page.click("#sections a:text('Evidence chain')")
    assert page.url.endswith("#evidence")


def test_print_clips_nothing(page):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 700, "height": 900})
    clipped = """() => [...document.querySelectorAll("body *")].filter((part) =>
      getComputedStyle(part).overflow !== "visible" && part.checkVisibility()).length"""
    assert page.evaluate(clipped) == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 700
    assert len(visible(page)) == 50
