"""Reading a plan or a rules file, which must be UTF-8 to be sent to a model."""

import os
from pathlib import Path

from review_wave import files
from review_wave.errors import BadInput
from review_wave.secrets import sensitive_name
from review_wave.text import one_line


def read_prose(path: Path, limit: int) -> tuple[bytes, str]:
    """The file as it is, and its text with plain line ends. It is not yet masked."""
    if why := sensitive_name(str(path)) or sensitive_name(os.path.realpath(path)):
        raise BadInput("file-sensitive", f"{path} is never sent: its name marks it as a {why}.")
    data = files.read(path, limit)
    return data, decode_prose(data, str(path))


def decode_prose(data: bytes, name: str) -> str:
    """Read UTF-8, with or without a BOM, into text with plain line ends. Refuse anything else."""
    try:
        text = data.decode().removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise _not_text(name, data, error.start) from None
    if "\0" in text:
        raise _not_text(name, data, data.index(0))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _not_text(name: str, data: bytes, offset: int) -> BadInput:
    line = data.count(b"\n", 0, offset) + 1
    message = f"{one_line(name)} is not UTF-8 text (line {line})."
    return BadInput("file-not-text", message, "Save it as UTF-8.")
