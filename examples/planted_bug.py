"""The story that examples/demo tells: a bug is found, reproduced, fixed and looked at again."""

import sys
import tempfile
from pathlib import Path

from support.machine import Machine
from support.provider import Provider, call, checks, finding, review
from support.repos import Repo
from support.stories import returns_earlier

PAGER = '''\
def page(items, number, size=20):
    """The items on one page. The first page is number {first}."""
    start = {start}
    return items[start : start + size]
'''
SHOP = """\
from pager import page


def listing(products, query):
    return page(sorted(products), int(query.get("page", {first})))
"""
BUG = finding(
    "first-page-is-skipped",
    "pager.py:3: start = number * size",
    "Why: shop.py now asks for page 1 first, which starts at item 20, so no page shows items 0-19.",
    "Fix: start at (number - 1) * size.",
)
SCRIPT = """\
python3 - <<'END'
from shop import listing
first = listing(range(50), {})[0]
raise SystemExit(first and f"the first page starts at item {first}")
END
"""


def first_look(request):
    if not request.tool_outputs:
        return call(request, "look", search=[{"pattern": r"page\("}])
    return review(request, 3, [BUG], rationale="Scripted: the first page is lost.")


def checker(request):
    return checks(request, "upheld", "pager.py:3: start = number * size", script=SCRIPT)


def write(repo, first, start):
    repo.write("pager.py", PAGER.format(first=first, start=start))
    repo.write("shop.py", SHOP.format(first=first))


def main():
    with tempfile.TemporaryDirectory() as folder, Provider(first_look) as provider:
        machine, repo = Machine(Path(folder, "machine"), provider.url), Repo(Path(folder, "shop"))

        provider.checker, command = checker, ["review", "--yes"]

        def run_review(story):
            print(f"\n# {story}\n$ review-wave {' '.join(command)}", flush=True)
            arguments = *command, *sys.argv[1:]
            code = machine.start(*arguments, cwd=repo.path, stdout=None, stderr=None).wait()
            print(f"(exit {code})", flush=True)
            return code

        write(repo, 0, "number * size")
        repo.commit("List products by page")
        write(repo, 1, "number * size")
        trial = machine.run("prepare", "--prove", cwd=repo.path)
        if trial.code:
            print(f"\n# This goes on without --prove, because of:\n# {trial.err.strip()}")
        elif "--no-check" not in sys.argv:
            command.append("--prove")
        found = run_review("Pages are now numbered from 1, and the arithmetic was forgotten.")
        write(repo, 1, "(number - 1) * size")
        provider.script = returns_earlier("verified-fixed")
        fixed = run_review("After the fix, only the edit is sent, and any script is run again.")
    return 0 if (found, fixed) == (1, 0) else 3


if __name__ == "__main__":
    sys.exit(main())
