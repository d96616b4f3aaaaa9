"""Expected failures: each has a stable code, a cause and a next step."""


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
    return Stopped("storage-failed", message.strip(), "Check free space and permissions.")
