"""The edge of every command: output is masked, and a failure becomes a line and an exit code."""

import codecs
import io
import os
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NoReturn

import click

from review_wave.config import cleared_secrets
from review_wave.errors import ReviewWaveError, Stopped, storage_failure
from review_wave.git.repository import Repository
from review_wave.secrets import masked
from review_wave.text import inert


@cache
def cleared_here() -> frozenset[str]:
    """Give the false alarms that were cleared in this repository, if this is one."""
    with suppress(ReviewWaveError, OSError):
        return cleared_secrets(Repository.discover(Path.cwd()).common_dir)
    return frozenset()


class _Masking(io.TextIOWrapper):
    """A standard stream that masks secrets in each message, whoever writes it."""

    def __init__(self, stream: io.TextIOWrapper) -> None:
        # Click takes ASCII for a mistake, and would write past this stream to its buffer.
        encoding = "utf-8" if codecs.lookup(stream.encoding).name == "ascii" else stream.encoding
        super().__init__(stream.buffer, encoding, "backslashreplace", line_buffering=True)

    def write(self, text: str) -> int:
        # Click writes empty bytes to learn whether a stream is binary, and expects a TypeError.
        has_secret = text and masked(text) != text
        return super().write(masked(text, cleared_here()) if has_secret else text)


def say_error(error: ReviewWaveError) -> int:
    with suppress(OSError):
        click.echo(inert(f"error [{error.code}]: {error}"), err=True)
    return error.exit_code


def run_guarded(
    command: click.Command, name: str, fail: Callable[[ReviewWaveError], int] = say_error
) -> NoReturn:
    """A command returns its exit code, or None for 0. `fail` reports an error, and gives one."""
    sys.stdout, sys.stderr = (
        _Masking(stream) if isinstance(stream, io.TextIOWrapper) else stream
        for stream in (sys.stdout, sys.stderr)
    )
    signal.signal(signal.SIGTERM, _terminate)
    try:
        code = command.main(prog_name=name, standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        code = 2
    except (click.Abort, KeyboardInterrupt):
        code = 130
    except _Terminated:
        code = fail(Stopped("interrupted", "Stopped by SIGTERM."))
    except ReviewWaveError as error:
        code = fail(error)
    except OSError as error:
        code = fail(storage_failure(error))
    except Exception as error:
        code = fail(_internal(error))
    sys.exit(code)


def _terminate(*_: object) -> NoReturn:
    raise _Terminated


class _Terminated(BaseException):
    """Not an Exception, so that nothing on the way out absorbs it as an ordinary failure."""


def _internal(error: Exception) -> Stopped:
    step = "Please report it."
    with suppress(OSError):
        descriptor, path = tempfile.mkstemp(prefix="review-wave-", suffix=".log")
        with os.fdopen(descriptor, "w", errors="backslashreplace") as log:
            log.write(masked("".join(traceback.format_exception(error))))
        step = f"Please report it, with {path}."
    return Stopped("internal-error", f"review-wave has a bug ({type(error).__name__}).", step)
