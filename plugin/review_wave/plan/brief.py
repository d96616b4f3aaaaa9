"""What reviewers are told beside the change: the project's rules, the focus and the intent."""

import posixpath
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from review_wave.digest import measure
from review_wave.errors import BadInput
from review_wave.git.repository import folders_above
from review_wave.plan.context import block, contract, names, part
from review_wave.prose import decode_prose
from review_wave.records.run import MaskedSecret
from review_wave.secrets import screen
from review_wave.text import one_line

GUIDELINE_NAMES = ("REVIEW.md", "AGENTS.md", "CLAUDE.md")
INLINE_BYTES = 8_000
FOCUS_BYTES = 16_000
INTENT_BYTES = 128_000
DESCRIPTION_BYTES = 16_000


class Brief(NamedTuple):
    """All of it is masked. `secrets` says where, by the name of the file or option."""

    guidelines: dict[str, bytes]
    shared: tuple[bytes, ...]
    # Covers what would change a review of the same file. Commit messages change too often.
    digest: str
    secrets: tuple[MaskedSecret, ...]

    def for_paths(self, paths: Iterable[str]) -> list[bytes]:
        """Whole guidelines while they fit, and the rest by path."""
        pieces, elsewhere, seen, used = [], [], set(), 0
        for path in guideline_paths(paths):
            text = self.guidelines.get(path, b"")
            if not text.strip() or text in seen:
                continue
            seen.add(text)
            if used + len(text) > INLINE_BYTES:
                elsewhere.append(path)
            else:
                used += len(text)
                pieces += block(f"The project's rules, from {one_line(path)}:", part(text))
        title = "More of the project's rules; read their old side with read_file:"
        return [*pieces, *names(title, elsewhere), *self.shared]


def guideline_paths(paths: Iterable[str]) -> list[str]:
    """Where rules for these paths could be: REVIEW.md first, and outer folders before inner."""
    folders = sorted(folders_above(paths))
    return [posixpath.join(folder, name) for name in GUIDELINE_NAMES for folder in folders]


def write_brief(
    guidelines: Mapping[str, bytes],
    focus: str,
    plan_text: str,
    description: str,
    cleared: Collection[str],
) -> Brief:
    found: list[MaskedSecret] = []

    def masked(name: str, text: str) -> bytes:
        data, secrets = screen(text.replace("\r\n", "\n").encode(errors="replace"), cleared)
        found.extend(
            MaskedSecret(
                path=name, line=s.line, rule=s.rule, fingerprint=s.fingerprint, added=False
            )
            for s in secrets
        )
        return data

    if len(focus.encode(errors="replace")) > FOCUS_BYTES:
        raise BadInput("focus-too-long", f"--focus is longer than {FOCUS_BYTES:,} bytes.")
    rules = {
        path: masked(path, decode_prose(data, f"{path} in the base revision"))
        for path, data in sorted(guidelines.items())
    }
    texts = {
        "The user's rules for this review, on what to focus on:": masked("--focus", focus),
        "Stated intent: the approved plan. Check the code against it:": masked("--plan", plan_text),
    }
    lasting = [contract().encode(), *rules.values(), *texts.values()]
    digest = measure(*(piece for text in lasting for piece in (text, b"\0"))).sha256
    said = masked("description", description)
    if len(said) > DESCRIPTION_BYTES:  # Only now: the start of a key does not look like one.
        said = said[:DESCRIPTION_BYTES].rpartition(b"\n")[0] + b"\n[the rest is left out]"
    texts["Stated intent: the author's description:"] = said
    shared = [piece for title, text in texts.items() if text for piece in block(title, part(text))]
    return Brief(rules, tuple(shared), digest, tuple(found))
