"""A scratch home in which the real Codex knows no provider but the scripted one."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

CONFIG = """\
model_provider = "scripted"
{top}
[model_providers.scripted]
name = "scripted"
base_url = "{url}"
request_max_retries = {retries}
stream_max_retries = {retries}
[analytics]
enabled = false
[features]
plugins = false
{tables}
"""


def real_codex():
    if chosen := os.environ.get("REVIEW_WAVE_TEST_CODEX"):
        return Path(chosen)
    from codex_cli_bin import bundled_codex_path

    return Path(bundled_codex_path())


def write_launcher(path):
    """Write a `review-wave` that needs no set-up. Its caller puts the plugin on PYTHONPATH."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\nexec "{sys.executable}" -P -m review_wave "$@"\n')
    path.chmod(0o755)
    return path


class Machine:
    def __init__(self, folder, url, codex=None):
        self.home, self.bin, self.url = folder / "home", folder / "bin", url
        self.codex_home = self.home / ".codex"
        for path in (self.codex_home, self.bin, folder / "tmp"):
            path.mkdir(parents=True)
        self.codex = self.bin / "codex"
        self.codex.symlink_to(codex or real_codex())
        self.env = {
            "HOME": str(self.home),
            "PATH": os.pathsep.join([str(self.bin), *_folders_of("git", "node"), os.defpath]),
            # Codex refuses to link its helpers into a home beneath the temporary folder.
            "TMPDIR": str(folder / "tmp"),
            "PYTHONPATH": str(ROOT / "plugin"),
            "GIT_CONFIG_NOSYSTEM": "1",
            "LANG": "C.UTF-8",
        }
        self.configure_codex()
        # Whether `run` stays in this process where it can. With a provider, its hosts are fakes.
        self.is_in_process, self.provider, self.has_claude = False, None, False

    def configure_codex(self, top="", tables="", retries=0):
        """Write the user's Codex configuration; `tables` continues the [features] table."""
        text = CONFIG.format(url=self.url, top=top, tables=tables, retries=retries)
        (self.codex_home / "config.toml").write_text(text)

    def start(self, *args, cwd, script=None, **options):
        """Start the command line, or with `script` one of the scripts in shared/."""
        program = [str(ROOT / "shared" / script)] if script else ["-m", "review_wave"]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        argv = [sys.executable, "-P", *program, *map(str, args)]
        return subprocess.Popen(argv, cwd=cwd, env=self.env, text=True, **pipes | options)

    def run(self, *args, feed=None, **options):
        forks = not self.provider and ("--detach" in args or args[:2] == ("agent", "round"))
        if self.is_in_process and options.keys() <= {"cwd", "script"} and not forks:
            from support.fake import InProcess

            return Outcome(InProcess(self, args, feed, **options))
        if feed is not None:
            options["stdin"] = subprocess.PIPE
        return Outcome(self.start(*args, **options), feed)

    def processes(self):
        """Ids of the live processes that were started with this home (Linux only)."""
        marker, found = b"HOME=%s" % bytes(self.home), []
        for environ in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                if marker in environ.read_bytes().split(b"\0"):
                    found.append(int(environ.parent.name))
        return found


class Outcome:
    """How a command ended. No command may end in a traceback or an internal error."""

    def __init__(self, process, feed=None):
        try:
            self.out, self.err = process.communicate(feed, timeout=120)
        finally:
            process.kill()
        self.code = process.returncode
        assert "Traceback" not in (self.err or ""), self.err
        assert "internal-error" not in (self.err or ""), self.err

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def unwrapped(self):
        """The output on one line, so that a phrase is found wherever it was wrapped."""
        return " ".join(self.out.split())

    def __repr__(self):
        return f"exit {self.code}\n{self.out}\n{self.err}"


def _folders_of(*programs):
    from shutil import which

    return [str(Path(path).parent) for path in map(which, programs) if path]
