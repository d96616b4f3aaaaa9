"""The page, in Chromium."""

import hashlib
import shutil

import pytest

from review_wave.report import render
from support.reports import HOSTILE, crowded, finding, preview, report, wave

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
    finding(3, tier="medium", roles=("qa (the parent)",), path="app.py"),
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
    assert page.inner_text("h1") == "Verdict: major-revision"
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
    assert page.inner_text("output") == "1 of 3 shown."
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
    page = show(crowded(3, 4, HOSTILE, make, next_step=HOSTILE))
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)
    assert "</div><script>alert(1)</script> \\u202e" in page.text_content(".file")
    assert "<img src=x onerror=alert(1)>" in page.text_content(".finding")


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
