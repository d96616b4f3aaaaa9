"""The secrets in a change, whether or not their files are sent, and which of them it brings in."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from review_wave.change.unsent import Unsent
from review_wave.git.diff import Difference
from review_wave.records.run import MaskedSecret
from review_wave.secrets import Secret, masked, screen, sensitive_name
from review_wave.secrets.names import credential_lines, is_often_harmless
from review_wave.secrets.tokens import UNCERTAIN, fingerprint

# Other people's tests are full of these, and none is the project's to rotate.
_FIXTURES = ("private-key", "encoded-private-key", "json-web-token", "url-password")


class Held(NamedTuple):
    """The secrets on each side of a file or of its name."""

    path: str
    old: Sequence[Secret]
    new: Sequence[Secret]


def found_secrets(
    sent: list[Held],
    unsent: Iterable[Unsent],
    differences: list[Difference],
    cleared: Collection[str],
) -> tuple[MaskedSecret, ...]:
    """A value that only moves is not brought in, unless it leaves a sensitive file."""
    others = [_of_unsent(item, cleared) for item in unsent]
    names = list(_of_names(differences, cleared))
    known = _marks(s for i in (*sent, *others, *names) if not sensitive_name(i.path) for s in i.old)
    found = set()
    for items, is_masked in ((sent, True), (names, True), (others, False)):
        for path, old, new in items:
            had, kept = _marks(old), {secret.fingerprint for secret in new}
            for rule, line, mark in (*new, *(s for s in old if s.fingerprint not in kept)):
                added = rule not in UNCERTAIN and mark not in known and mark not in had
                if added or is_masked:
                    found.add(
                        MaskedSecret(
                            path=masked(path, cleared),
                            line=line,
                            rule=rule,
                            fingerprint=mark,
                            added=added,
                        )
                    )
    return tuple(sorted(found))


def _marks(secrets: Iterable[Secret]) -> set[str]:
    return {secret.fingerprint for secret in secrets if secret.rule not in UNCERTAIN}


def _of_names(differences: list[Difference], cleared: Collection[str]) -> Iterator[Held]:
    for item in differences:
        old, new = (
            screen(side.path.encode(errors="surrogatepass"), cleared).secrets if side else ()
            for side in (item.old, item.new)
        )
        yield Held(item.path, old, new)


def _of_unsent(item: Unsent, cleared: Collection[str]) -> Held:
    path, old, new, first_blob, is_vendored = item
    before, after = screen(old, cleared).secrets, screen(new or b"", cleared).secrets
    if is_vendored:
        return Held(path, before, [secret for secret in after if secret.rule not in _FIXTURES])
    if rule := sensitive_name(path):
        lines = []
        if first_blob and (new is None or not is_often_harmless(path)):
            after, lines = (), [1]
        elif new:
            had = credential_lines(path, old)
            lines = [line for text, line in credential_lines(path, new).items() if text not in had]
        if lines and (mark := fingerprint(new or first_blob.encode())) not in cleared:
            after = (*after, Secret(rule, lines[0], mark))
    return Held(path, before, after)
