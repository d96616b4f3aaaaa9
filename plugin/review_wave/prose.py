"""Reading a text file that the user asks to have sent to a model."""

import os
from pathlib import Path

from review_wave import files
from review_wave.errors import BadInput
from review_wave.secrets import sensitive_name


def read_prose(path: Path, limit: int) -> tuple[bytes, str]:
    """The file as it is, and its text with plain line ends. It is not yet masked."""
    if why := sensitive_name(str(path)) or sensitive_name(os.path.realpath(path)):
        raise BadInput("file-sensitive", f"{path} is never sent: its name marks it as a {why}.")
    data = files.read(path, limit)
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise _not_text(path, data, error.start) from None
    if "\0" in text:
        raise _not_text(path, data, data.index(0))
    return data, text.replace("\r\n", "\n").replace("\r", "\n")


def _not_text(path: Path, data: bytes, offset: int) -> BadInput:
    line = data.count(b"\n", 0, offset) + 1
    message = f"{path} is not UTF-8 text (line {line})."
    return BadInput("file-not-text", message, "Save it as UTF-8.")
