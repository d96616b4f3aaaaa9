"""Firefox, with the few methods of a Playwright page that the tests of the page use.

Playwright drives only its own build of Firefox, so this speaks Marionette, which every build has.
"""

import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

from support.stories import eventually

KEYS = {
    "Tab": "\ue004",
    "Enter": "\ue007",
    "Escape": "\ue00c",
    "Space": " ",
    "ArrowUp": "\ue013",
    "ArrowDown": "\ue015",
}
PREFERENCES = 'user_pref("marionette.port", 0);\nuser_pref("network.dns.disabled", true);\n'


@contextmanager
def firefox(profile):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "These tests need firefox-esr or firefox on PATH."
    (profile / "user.js").write_text(PREFERENCES)
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    env = {"HOME": str(profile), "PATH": os.environ["PATH"]}
    with subprocess.Popen(command, env=env, **quiet) as process:
        try:
            port = profile / "MarionetteActivePort"
            eventually(lambda: port.exists() and port.read_text(), 120)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), 120) as link:
                yield FirefoxPage(link.makefile("rwb"))
        finally:
            process.terminate()


class FirefoxPage:
    def __init__(self, link):
        self._link = link
        self.keyboard = SimpleNamespace(press=lambda k: self._type(KEYS.get(k, k)), type=self._type)
        self._receive()
        self._ask("NewSession")

    def goto(self, url):
        self._ask("Navigate", url=url)

    def reload(self):
        self._ask("Refresh")

    def go_back(self):
        self._ask("Back")

    def evaluate(self, function, arg=None):
        script = f"return ({function})(arguments[0])"
        return self._ask("ExecuteScript", script=script, args=[arg])["value"]

    def click(self, selector):
        (element,) = self._ask("FindElement", using="css selector", value=selector)[
            "value"
        ].values()
        self._ask("ElementClick", id=element)

    def set_viewport_size(self, size):
        frame = self.evaluate("() => outerHeight - innerHeight")
        self._ask("SetWindowRect", width=size["width"], height=size["height"] + frame)

    def _type(self, text):
        actions = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        self._ask("PerformActions", actions=[{"type": "key", "id": "keys", "actions": actions}])

    def _ask(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._link.write(b"%d:%b" % (len(message), message))
        self._link.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result

    def _receive(self):
        length = b"".join(iter(lambda: self._link.read(1).strip(b":"), b""))
        return json.loads(self._link.read(int(length)))
