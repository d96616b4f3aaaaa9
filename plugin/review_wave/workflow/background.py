"""Doing one thing on a thread while the caller does another."""

import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def begin(work: Callable[[], T]) -> Callable[[], T]:
    """Start `work`; the function returned waits for it, then returns or raises as it did.

    concurrent.futures would do, but takes longer to import than most of these jobs take to run.
    """
    values: list[T] = []
    errors: list[BaseException] = []

    def attempt() -> None:
        try:
            values.append(work())
        except BaseException as error:
            errors.append(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()

    def outcome() -> T:
        thread.join()
        if errors:
            raise errors[0]
        return values[0]

    return outcome
