"""The one place where a failure becomes a line and an exit code."""

import io
import os
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import click

from review_wave.errors import ReviewWaveError, Stopped, storage_failure
from review_wave.text import inert


def say_error(error: ReviewWaveError) -> int:
    with suppress(OSError):
        click.echo(inert(f"error [{error.code}]: {error}"), err=True)
    return error.exit_code


def run_guarded(
    command: click.Command, name: str, fail: Callable[[ReviewWaveError], int] = say_error
) -> NoReturn:
    """A command returns its exit code, or None for 0. `fail` reports an error, and gives one."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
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
            traceback.print_exception(error, file=log)
        step = f"Please report it, with {path}."
    return Stopped("internal-error", f"review-wave has a bug ({type(error).__name__}).", step)
