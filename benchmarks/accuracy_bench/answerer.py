#!/usr/bin/env python3
"""Reads and answers the requests in this folder. NAME is yours alone. See README.md.

relay next NAME            print your request, waiting for one if need be
relay page NAME N          print page N of it
relay answer NAME          send the answer on standard input, then do as `next` does
relay answer NAME --last   the same, but leave when this conversation ends
relay status               list the conversations
relay release NAME         hand the unfinished conversations of NAME to others
"""

# This file is copied into the relay's folder, so it uses the standard library only.

import fcntl
import re
import sys
import time
from pathlib import Path

POLL = 0.2
PATIENCE = 540  # In seconds. Agents' shells often give up on a command after ten minutes.
PAGE = 24_000


def write(path: Path, text: str) -> None:
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(text.encode(errors="replace"))
    partial.replace(path)


def read(path: Path) -> str:
    return path.read_bytes().decode(errors="replace") if path.exists() else ""


def pages(text: str) -> list[str]:
    """Cut the text into pages, at the end of a line where there is one."""
    found, start = [], 0
    while len(text) - start > PAGE:
        end = text.rfind("\n", start + PAGE // 2, start + PAGE) + 1 or start + PAGE
        found.append(text[start:end])
        start = end
    return [*found, text[start:]]


def latest(folder: Path) -> list[Path]:
    """The last request of each conversation."""
    requests = sorted(folder.glob("c*/*.request"))
    return list({request.parent: request for request in requests}.values())


def state(request: Path) -> str:
    if request.with_suffix(".end").exists():
        return "ended"
    return "answered" if request.with_suffix(".answer").exists() else "waiting"


def owners(request: Path) -> list[str]:
    """Everyone who has been given this conversation, in order."""
    return read(request.with_name("owners")).split()


def owner(request: Path) -> str:
    """Who answers this conversation now: the last to be given it, unless they have left."""
    for name in owners(request)[-1:]:
        if not request.parents[1].joinpath(f".{name}.left").exists():
            return name
    return ""


def subject(request: Path) -> str:
    return read(request.with_name("subject"))


def take(folder: Path, name: str, may_start: bool = True) -> tuple[Path, str] | None:
    """The request that this answerer should answer now, and the text to show for it.

    Nobody is given a second conversation on a subject that they have seen.
    """
    with (folder / "README.md").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        requests = latest(folder)
        own = [request for request in requests if owner(request) == name]
        for request in own:
            if state(request) == "waiting":
                return request, read(request)
        if any(state(request) == "answered" for request in own):
            return None
        seen = {subject(request) for request in requests if name in owners(request)}
        for request in requests if may_start else ():
            if state(request) == "waiting" and not owner(request) and subject(request) not in seen:
                write(request.with_name("owners"), "\n".join([*owners(request), name]))
                return request, history(request)
    return None


def history(request: Path) -> str:
    """A conversation from its start, for an answerer who is new to it."""
    text = "A NEW CONVERSATION STARTS. Use nothing that you learned in another.\n\n"
    for earlier in sorted(request.parent.glob("*.request"))[:-1]:
        answer = read(earlier.with_suffix(".answer"))
        text += f"{read(earlier)}======== YOUR ANSWER ========\n{answer}\n\n"
    return text + read(request)


def show_next(folder: Path, name: str, is_last: bool = False) -> str:
    deadline = time.monotonic() + PATIENCE
    (folder / f".{name}.left").unlink(missing_ok=True)
    while not (folder / "done").exists():
        if taken := take(folder, name, may_start=not is_last):
            request, text = taken
            write(folder / f".{name}.shown", f"{request.relative_to(folder)}\n{text}")
            return show_page(folder, name, 1)
        if is_last and all(state(r) == "ended" for r in latest(folder) if owner(r) == name):
            (folder / f".{name}.left").touch()
            return "ALL DONE. You have left, and nothing waits for you."
        if time.monotonic() > deadline:
            return f"Nothing for you yet. Run: {folder}/relay next {name}" + " --last" * is_last
        time.sleep(3 * POLL)
    return "ALL DONE. There are no more requests."


def shown(folder: Path, name: str) -> tuple[Path, str]:
    request, _, text = read(folder / f".{name}.shown").partition("\n")
    if not request:
        sys.exit(f"{name} has no request yet. Run: {folder}/relay next {name}")
    return folder / request, text


def show_page(folder: Path, name: str, number: int) -> str:
    request, text = shown(folder, name)
    parts = pages(text)
    if not 1 <= number <= len(parts):
        sys.exit(f"There is no page {number}: the last is {len(parts)}.")
    where = f"{request.parent.name}, request {int(request.stem)}, page {number} of {len(parts)}"
    step = f"Answer with: {folder}/relay answer {name}"
    if number < len(parts):
        step = f"Read every page before you answer: {folder}/relay page {name} {number + 1}"
    return f"[{where}]\n{parts[number - 1]}\n[End of {where}. {step}]"


def submit(folder: Path, name: str, answer: str) -> None:
    request, _ = shown(folder, name)
    if state(request) != "waiting" or owner(request) != name:
        sys.exit(f"Not sent: that request no longer waits for you. Run: {folder}/relay next {name}")
    if not answer.strip():
        sys.exit("Not sent: standard input is empty.")
    write(request.with_suffix(".answer"), answer)


def status(folder: Path) -> str:
    lines = [
        f"{r.parent.name}  subject {subject(r)}  request {int(r.stem)}  {state(r)}  "
        + (" ".join(owners(r)) if state(r) == "ended" else owner(r))
        for r in latest(folder)
    ]
    return "\n".join([*lines, "done" if (folder / "done").exists() else "running"])


def main(folder: Path, arguments: list[str]) -> str:
    if not all(re.fullmatch(r"[A-Za-z0-9_-]+", word) for word in arguments):
        sys.exit("A name consists of letters, digits, - and _.")
    is_last = "--last" in arguments
    match [word for word in arguments if word != "--last"]:
        case ["next", name]:
            return show_next(folder, name, is_last)
        case ["page", name, number] if number.isdigit():
            return show_page(folder, name, int(number))
        case ["answer", name]:
            submit(folder, name, sys.stdin.read())
            return show_next(folder, name, is_last)
        case ["release", name]:
            (folder / f".{name}.left").touch()
        case ["status"]:
            pass
        case _:
            sys.exit(__doc__)
    return status(folder)


if __name__ == "__main__":
    print(main(Path(__file__).resolve().parent, sys.argv[1:]))
