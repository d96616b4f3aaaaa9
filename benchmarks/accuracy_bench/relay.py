"""A model made of files: each request is written to a folder, and waits there for an answer.

relay.md describes the folder, and answerer.py is the command that answerers run in it.
"""

import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import sha256
from itertools import count
from pathlib import Path

from click import ClickException

from accuracy_bench import answerer, transcript
from accuracy_bench.model import Json, Model
from support.provider import message


@dataclass
class Conversation:
    folder: Path
    turn: int = 0
    previous: Json | None = None

    def file(self, suffix: str) -> Path:
        return self.folder / f"{self.turn:03}.{suffix}"

    def ask(self, body: Json, over: threading.Event) -> Json:
        text = transcript.render(body, self.previous)
        self.previous = body
        while True:
            self.turn += 1
            answerer.write(self.file("request"), text)
            if (answer := self._wait(over)) is None:
                return message("")
            try:
                item = transcript.parse(answer.decode("utf-8-sig"), body)
            except ValueError as error:
                text = f"The relay did not send your answer: {error}. Answer again.\n"
                continue
            if item["type"] == "message":
                self.file("end").touch()
            return item

    def _wait(self, over: threading.Event) -> bytes | None:
        """Read the answer once it has stopped growing."""
        answer = b""
        while not over.wait(answerer.POLL):
            with suppress(FileNotFoundError):
                before, answer = answer, self.file("answer").read_bytes()
                if answer and answer == before:
                    return answer
        return None


class Relay:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()

    def __enter__(self) -> "Relay":
        self.folder.mkdir(parents=True, exist_ok=True)
        if any(self.folder.iterdir()) and not (self.folder / "done").exists():
            raise ClickException(f"{self.folder} is in use, or is not a relay. Name a new folder.")
        shutil.copyfile(answerer.__file__, self.folder / "relay")
        (self.folder / "relay").chmod(0o755)
        shutil.copyfile(Path(__file__).with_name("relay.md"), self.folder / "README.md")
        (self.folder / "done").unlink(missing_ok=True)
        return self

    def __exit__(self, *_: object) -> None:
        answerer.write(self.folder / "done", time.ctime() + "\n")

    @contextmanager
    def model(self, subject: str) -> Iterator[Model]:
        """The model for one command. Conversations on one subject go to different answerers."""
        conversations: dict[str, Conversation] = {}
        over = threading.Event()

        def ask(thread: str, body: Json) -> Json:
            if thread not in conversations:
                conversations[thread] = Conversation(self._new_folder(subject))
            return conversations[thread].ask(body, over)

        try:
            yield ask
        finally:
            over.set()
            for conversation in list(conversations.values()):
                conversation.file("end").touch()

    def _new_folder(self, subject: str) -> Path:
        for number in count(1):
            with suppress(FileExistsError):
                (folder := self.folder / f"c{number:03}").mkdir()
                break
        (folder / "subject").write_text(sha256(subject.encode()).hexdigest()[:8])
        return folder
