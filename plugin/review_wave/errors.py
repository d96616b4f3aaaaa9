"""Expected failures: each has a stable code, a cause and a next step."""

import errno

_REFUSALS = (errno.EROFS, errno.EPERM, errno.EACCES)
_NOT_ALLOWED = "If this shell is sandboxed, run review-wave outside it. If not, check permissions."


class ReviewWaveError(Exception):
    """A failure that is reported as a sentence, never as a traceback."""

    exit_code = 3

    def __init__(self, code: str, message: str, next_step: str = "") -> None:
        super().__init__(f"{message} {next_step}".strip())
        self.code = code
        self.message = message
        self.next_step = next_step


class BadInput(ReviewWaveError):
    """The arguments or files that were given cannot be used."""

    exit_code = 2


class Stopped(ReviewWaveError):
    """The input was fine, but the work could not be completed."""


def storage_failure(error: OSError, consequence: str = "") -> Stopped:
    where = f" at {error.filename}" if error.filename else ""
    message = f"The system refused an operation{where}: {error.strerror or error}. {consequence}"
    step = _NOT_ALLOWED if error.errno in _REFUSALS else "Check free space and permissions."
    return Stopped("storage-failed", message.strip(), step)
