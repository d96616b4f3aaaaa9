"""Running git so that neither inherited variables nor the user's settings change its answers."""

import os
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple, cast

from review_wave.errors import BadInput, Stopped
from review_wave.text import one_line

# Only the GIT_ variables that locate configuration or reach a remote are passed on. Others, such
# as the GIT_DIR and GIT_INDEX_FILE that a hook is given, would redirect our commands.
_INHERITED = (
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_KEY_",
    "GIT_CONFIG_VALUE_",
    "GIT_CEILING_DIRECTORIES",
    "GIT_DISCOVERY_ACROSS_FILESYSTEM",
    "GIT_EXEC_PATH",
    "GIT_ASKPASS",
    "GIT_SSH",
    "GIT_SSL_",
)
_ENVIRONMENT = {
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_TERMINAL_PROMPT": "0",
    "LC_ALL": "C",
}
_SETTINGS = {
    "color.ui": "false",
    "core.fsmonitor": "false",
    "core.hooksPath": os.devnull,
    "gc.auto": "0",
    "maintenance.auto": "false",
    # A change can hold a bare repository, whose configuration git would obey from inside it.
    "safe.bareRepository": "explicit",
}


class Job:
    """A git process that has been started. As a context manager, it never outlives its block."""

    def __init__(self, name: str, process: "subprocess.Popen[bytes]") -> None:
        self.name = name
        self.process = process
        self.errors = b""

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        for pipe in (self.process.stdin, self.process.stdout, self.process.stderr):
            if pipe:
                with suppress(BrokenPipeError):
                    pipe.close()

    def finish(self, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        """Send the input and return all output. An exit status outside `ok` is a failure."""
        with self:
            output, self.errors = self.process.communicate(stdin)
        if self.process.returncode not in ok:
            raise self.failure()
        return output

    def lines(self, stdin: bytes) -> Iterator[bytes]:
        """Like `finish` for a short input, with the output as it comes."""
        with suppress(BrokenPipeError), cast(IO[bytes], self.process.stdin) as pipe:
            pipe.write(stdin)
        yield from cast(IO[bytes], self.process.stdout)
        if self.process.wait():
            raise self.failure()

    def failure(self) -> Stopped:
        """The error to raise for a git that has closed its output."""
        if self.process.stderr and not self.process.stderr.closed:
            self.errors = self.process.stderr.read()
            self.process.wait()
        said = self.errors.decode(errors="backslashreplace").strip()[-600:]
        cause = one_line("; ".join(said.splitlines())) or f"exit status {self.process.returncode}"
        return Stopped("git-failed", f"git {self.name} failed: {cause}.", "Fix that and try again.")


class Git(NamedTuple):
    """Where git runs, with which extra variables and settings."""

    cwd: Path
    environment: Mapping[str, str] = {}
    settings: Mapping[str, str] = {}

    def using(self, **environment: str | Path) -> "Git":
        added = {key: str(value) for key, value in environment.items()}
        return self._replace(environment={**self.environment, **added})

    def borrowing(self, common_dir: Path, objects: Path) -> "Git":
        """Git that reads a repository's objects, and writes only to `objects`."""
        borrowed = quoted(from_system(str(common_dir / "objects")))
        return self.using(GIT_OBJECT_DIRECTORY=objects, GIT_ALTERNATE_OBJECT_DIRECTORIES=borrowed)

    def start(self, *args: str) -> Job:
        env = {
            key: value
            for key, value in os.environ.items()
            if not key.startswith("GIT_") or key.startswith(_INHERITED)
        }
        # Unlike -c, these variables can carry a filter whose name holds an equals sign.
        first = int(given) if (given := env.get("GIT_CONFIG_COUNT", "")).isdecimal() else 0
        for number, (key, value) in enumerate({**_SETTINGS, **self.settings}.items(), first):
            env[f"GIT_CONFIG_KEY_{number}"] = to_system(key)
            env[f"GIT_CONFIG_VALUE_{number}"] = value
            env["GIT_CONFIG_COUNT"] = str(number + 1)
        env = {**env, **_ENVIRONMENT, **self.environment}
        command, pipe = [b"git", *map(to_git, args)], subprocess.PIPE
        try:
            process = subprocess.Popen(
                command, cwd=self.cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe
            )
        except OSError as error:
            if error.filename == b"git":
                raise BadInput(
                    "git-missing",
                    f"Cannot run git: {error.strerror}.",
                    "Install git 2.34 or later.",
                ) from error
            raise Stopped(
                "git-failed", f"Cannot run git in {one_line(str(self.cwd))}: {error.strerror}."
            ) from error
        return Job(args[0], process)

    def run(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        return self.start(*args).finish(stdin, ok)

    def line(self, *args: str, ok: tuple[int, ...] = (0,)) -> str:
        """Run a command that prints one line, and return that line."""
        return from_git(self.run(*args, ok=ok)).removesuffix("\n")

    def configured(self, keys: str) -> list[tuple[str, str]]:
        """Each setting whose key matches this regular expression, with its value."""
        rows = fields(self.run("config", "-z", "--get-regexp", keys, ok=(0, 1)))
        return [(key, value) for key, _, value in (row.partition("\n") for row in rows)]

    def merge_base(self, *commits: str) -> str:
        """The best common ancestor, or the empty string if there is none."""
        return self.line("merge-base", "--", *commits, ok=(0, 1))


def from_git(name: bytes) -> str:
    """Read a path or ref as UTF-8, whatever the locale. Other bytes survive as lone surrogates."""
    return name.decode(errors="surrogateescape")


def to_git(name: str) -> bytes:
    return name.encode(errors="surrogateescape")


def from_system(name: str) -> str:
    """Convert a name that Python decoded by the locale, such as an argument, to git's form."""
    return from_git(os.fsencode(name))


def to_system(name: str) -> str:
    """Convert a name from git to the form that Python's file functions take."""
    return os.fsdecode(to_git(name))


def fields(output: bytes) -> list[str]:
    """The items of git's -z output."""
    return from_git(output).split("\0")[:-1]


def nul_separated(items: list[str]) -> bytes:
    """Input for git's -z --stdin."""
    return to_git("\0".join([*items, ""]))


def quoted(path: str) -> str:
    """A path in the C-style quotes that git reads, so that none of it passes for a separator."""
    escapes = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}"
        for byte in to_git(path)
    )
    return f'"{"".join(escapes)}"'


def spelled(path: str) -> str:
    """A path as git writes it on a line: in quotes only if it needs them."""
    return path if path.isprintable() and '"' not in path and "\\" not in path else quoted(path)
