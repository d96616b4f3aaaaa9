"""A stand-in for GitHub on a private socket, for the real gh; git reaches only local folders."""

import json
import os
import re
import shutil
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from support.repos import Repo

HOST = "github.invalid"
PAGER = "def page(items, number, size):\n    start = number * size\n    return items[start:{}]\n"


class Hub(ThreadingUnixStreamServer):
    """Pull request 7 of acme/shop, from a fork: its commits are on no branch."""

    daemon_threads = True
    url = f"https://{HOST}/acme/shop/pull/7"
    remote = f"ssh://git@{HOST}/acme/shop"

    def __init__(self, socket, folder):
        super().__init__(socket, Handler)
        self.folder = folder
        self.repo = Repo(folder / "upstream")
        self.repo.write("pager.py", PAGER.format("start + size"))
        self.repo.write("app.py", "from pager import page\n\nprint(page([1, 2, 3], 0, 2))\n")
        self.fork_point = self.head = self.repo.commit("Add a pager")
        self.push({"pager.py": PAGER.format("start + size - 1")})
        self.repo.write("NEWS", "main has moved on\n")
        self.base = self.repo.commit("Add news")
        self.title, self.description = "Trim pages", "Pages were\r\ntoo long."
        self.login = "github-actions[bot]"
        self.reviews, self.requests = [], []
        self.without_patch = set()
        # By "METHOD /path": answers to give first. With `stored`, after the write.
        self.faults, self.stored = {}, False

    def push(self, files):
        self.repo.git("checkout", "--quiet", "--detach", self.head)
        for name, content in files.items():
            if content is None:
                (self.repo.path / name).unlink()
            else:
                self.repo.write(name, content)
        self.head = self.repo.commit("Change the pager")
        self.repo.git("update-ref", "refs/pull/7/head", self.head)
        self.repo.git("checkout", "--quiet", "main")

    def clone(self, *options):
        path = self.folder / "my clone"
        self.repo.git("clone", "--quiet", *options, self.repo.path.as_uri(), path)
        clone = Repo(path, init=False)
        clone.git("remote", "set-url", "origin", self.remote)
        return clone

    def environment(self):
        """What sends gh to this socket and git to the local repository, and nowhere else."""
        config = self.folder / "gh"
        config.mkdir(exist_ok=True)
        (config / "config.yml").write_text(f"http_unix_socket: {self.server_address}\n")
        (self.folder / "gitconfig").write_text(
            '[protocol]\nallow = never\n[protocol "file"]\nallow = always\n'
            f'[url "{self.repo.path.as_uri()}"]\ninsteadOf = {self.remote}\n'
            f"insteadOf = https://{HOST}/acme/shop.git\n"
            # gh recognises a remote by either of its URLs, after these rewrites.
            f'[url "https://{HOST}/acme/shop"]\npushInsteadOf = {self.remote}\n'
        )
        return {
            "GH_CONFIG_DIR": str(config),
            "GH_HOST": HOST,
            "GH_ENTERPRISE_TOKEN": "made-up",
            "GH_TELEMETRY": "false",
            "GIT_CONFIG_GLOBAL": str(self.folder / "gitconfig"),
            "GIT_CONFIG_NOSYSTEM": "1",
        }

    def add_review(self, body, login, state="COMMENTED", **fields):
        url = f"{self.url}#pullrequestreview-{len(self.reviews) + 1}"
        user = login and {"login": login}
        self.reviews.append({"html_url": url, "body": body, "state": state, "user": user} | fields)
        return self.reviews[-1]

    def answer(self, method, path, query, body):
        if path == "/graphql":
            if "viewer" in body["query"]:
                return 200, {"data": {"viewer": {"login": self.login}}}
            if 7 in body["variables"].values():
                return 200, {"data": {"repository": {"pullRequest": {"url": self.url}}}}
            return 200, {"errors": [{"message": "Could not resolve to a PullRequest."}]}
        size = min(int(query.get("per_page", 30)), 100)
        page = slice((int(query.get("page", 1)) - 1) * size, int(query.get("page", 1)) * size)
        match method, *path.lower().removeprefix("/repos/acme/shop/").split("/"):
            case "GET", "pulls", "7":
                commits = {"base": {"sha": self.base}, "head": {"sha": self.head}}
                words = {"title": self.title, "body": self.description}
                return 200, {"html_url": self.url, **words, **commits}
            case "GET", "compare", commits:
                found = self.repo.git("merge-base", *commits.split("..."))
                return 200, {"merge_base_commit": {"sha": found}}
            case "GET", "pulls", "7", "files":
                return 200, self.files()[:3000][page]
            case "GET", "pulls", "7", "reviews":
                return 200, self.reviews[page]
            case "POST", "pulls", "7", "reviews":
                if reason := self.refusal(body):
                    return 422, {"message": "Unprocessable Entity", "errors": [reason]}
                return 200, self.add_review(login=self.login, **body)
        return 404, {"message": "Not Found"}

    def files(self):
        diff = self.repo.git("-c", "core.quotePath=off", "diff", "-M", f"{self.base}...{self.head}")
        files = []
        for section in re.split("^diff --git ", diff, flags=re.MULTILINE)[1:]:
            old, new = re.match("a/(.*) b/(.*)", section).groups()
            files.append({"filename": new} | ({"previous_filename": old} if old != new else {}))
            if "\n@@" in section and new not in self.without_patch:
                files[-1]["patch"] = section[section.index("\n@@") + 1 :].removesuffix("\n")
        return files

    def refusal(self, review):
        if any(len(part["body"]) > 65536 for part in (review, *review["comments"])):
            return "Body is too long (maximum is 65536 characters)"
        if len(review["comments"]) > 32:
            return "was submitted too quickly"
        patches = {file["filename"]: file.get("patch", "") for file in self.files()}
        for comment in review["comments"]:
            sign = {"LEFT": "-", "RIGHT": r"\+"}[comment["side"]]
            hunks = re.findall(
                rf"(?m)^@@[^@]* {sign}(\d+),?(\d*)", patches.get(comment["path"], "")
            )
            if not any(0 <= comment["line"] - int(at) < int(rows or 1) for at, rows in hunks):
                return "Line could not be resolved"
        return None


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, url = self.server, urlsplit(self.path)
        path = re.sub("^/api(/v3)?", "", url.path)
        body = json.loads(b"".join(self.chunks()) or "null")
        name = f"{self.command} {path.removeprefix('/repos/acme/shop')}"
        hub.requests.append(name)
        fault = hub.faults[name].pop(0) if hub.faults.get(name) else None
        if self.headers["Authorization"] != "token made-up":
            fault = 401, {"message": "Bad credentials"}
        if hub.stored or not fault:
            answer = hub.answer(self.command, path, dict(parse_qsl(url.query)), body)
        status, value = fault or answer
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def do_POST(self):
        self.do_GET()

    def chunks(self):
        yield self.rfile.read(int(self.headers.get("Content-Length", 0)))
        more = self.headers["Transfer-Encoding"] == "chunked"
        while more:
            more = int(self.rfile.readline(), 16)
            yield self.rfile.read(more + 2)[:-2]

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Also gives this process an environment with nothing of the developer's GitHub account."""
    # A socket's path may be no longer than about 100 bytes.
    with tempfile.TemporaryDirectory() as short, Hub(f"{short}/s", tmp_path) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in set(os.environ) - {"PATH", "PYTEST_CURRENT_TEST"}:
            monkeypatch.delenv(name)
        for name, value in {"HOME": str(tmp_path), **server.environment()}.items():
            monkeypatch.setenv(name, value)
        yield server
        server.shutdown()


@pytest.fixture
def in_clone(machine, hub):
    """Run review-wave in a clone of the stand-in's repository."""
    clone = hub.clone()
    (machine.bin / "gh").symlink_to(Path(shutil.which("gh")))
    machine.env |= hub.environment()
    return lambda *args: machine.run(*args, cwd=clone.path)
