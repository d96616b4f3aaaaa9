"""Decides which claims describe the same defect. Pure.

A wrong merge hides a defect, and a missed one only repeats it, so doubt keeps claims apart.

Two claims match when they have the same signature within a few lines, or else when their words
are alike. The farther apart they are, the more is asked:

- On one line, claims of any length can match. Elsewhere they must share many words.
- More than a few lines apart, they must quote unlike code. The same complaint about like code is
  one mistake made twice, and each place needs its own fix.
- Far apart, or in two files, one must also mention the other's place.

One reviewer's claims are different defects. So a word that a reviewer uses in several claims is
about the change as a whole, and claims must still be alike when such words count for less. Unlike
the usual TF-IDF, this does not penalise a word for being shared by the duplicates themselves.

The best matches are joined first, and every two claims in a group must match.
"""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import pairwise, product
from pathlib import PurePosixPath

from review_wave.findings import citations
from review_wave.records.review import Claim

_FEW_LINES = 3
_NEARBY_LINES = 25
_MANY_WORDS = 10
# Least cosines between two bags of words.
_ALIKE = 0.43
_ALIKE_FROM_AFAR = 0.5
_ALIKE_IF_BRIEF = 0.6
_ALIKE_IN_RARE_WORDS = 0.3
_ALIKE_CODE = 0.75
# A claim is compared with this many neighbours in its file, and under each of its rarest words.
_NEIGHBOURS = 12
_RAREST_WORDS = 6

_STEM_LETTERS = 5
_LONG_NAME = re.compile(r"\w{7,}")
# Thai, Lao, Burmese, Khmer, katakana, Han and Hangul are read as pairs of characters.
_PAIRED = re.compile(
    "([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u30a0-\u30ff\u3400-\u9fff\uac00-\ud7af]+)"
)
# The two ranges hold the vowel signs of Indic scripts, and hiragana, which is mostly grammar.
_WORD = re.compile(r"(?:[^\W_\u3040-\u309f]|[\u0900-\u0963\u0970-\u0dff]){3,}")
_FILLER = frozenset(
    re.findall(
        r"\w+",
        """add after all also and any are because before both but can does each every for from has
        have instead into its line lines never not now one only still test tests than that the their
        them then there they this use used using was when where which while will with without
        would""",
    )
)


class _Bag:
    """Words with weights."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        self.weights = weights
        self.length = math.sqrt(math.fsum(weight**2 for weight in weights.values()))

    def shared(self, other: "_Bag") -> set[str]:
        return self.weights.keys() & other.weights.keys()

    def cosine(self, other: "_Bag") -> float:
        dot = math.fsum(self.weights[word] * other.weights[word] for word in self.shared(other))
        return dot and dot / (self.length * other.length)


class _Profile:
    """What is compared of a claim."""

    def __init__(self, claim: Claim, author: Hashable = None) -> None:
        self.claim, self.author = claim, author or (claim.role, claim.host)
        self.name = plain_signature(claim.signature)
        cited = citations.parse(claim.citation)
        self.code = citations.squeeze(cited[2]) if cited else ""
        self.code_words = _Bag(dict.fromkeys(_words(self.code), 1))
        parts = (f"{claim.signature} {claim.title}", claim.why or " ".join(claim.more), claim.fix)
        self.words = _Bag(Counter(word for part in parts for word in _words(part)))
        self.rare_words = self.words
        self.mentions = set(re.findall(r"\w+", " ".join(parts), re.ASCII))
        file_name = re.findall(r"\w+", PurePosixPath(claim.path or "").stem)[-1:]
        self.landmarks = {*_LONG_NAME.findall(self.code), *file_name}
        if claim.line:
            self.landmarks.add(str(claim.line))

    def points_at(self, other: "_Profile") -> bool:
        return not self.mentions.isdisjoint(other.landmarks - self.landmarks)


def same_defects(claims: Sequence[Claim], authors: Sequence[Hashable] = ()) -> list[list[int]]:
    """Group the claims' indices by defect. The groups do not depend on the claims' order."""
    order = sorted(range(len(claims)), key=lambda index: _position(claims[index]))
    profiles = [_Profile(claims[index], authors and authors[index]) for index in order]
    _discount_common_words(profiles)

    def strength(one: int, other: int) -> float:
        first, second = profiles[one], profiles[other]
        if first.author == second.author:
            return 0
        return _match(first, second, _distance(first.claim, second.claim))

    matches = [(-found, pair) for pair in set(_candidates(profiles)) if (found := strength(*pair))]
    group_of = [[number] for number in range(len(profiles))]
    for _, (one, other) in sorted(matches):
        ours, theirs = group_of[one], group_of[other]
        if ours is not theirs and all(strength(*pair) for pair in product(ours, theirs)):
            ours += theirs
            for number in theirs:
                group_of[number] = ours
    groups = (group for number, group in enumerate(group_of) if group[0] == number)
    return sorted(sorted(order[number] for number in group) for group in groups)


def is_same_defect(earlier: Claim, later: Claim) -> bool:
    """Whether a later review's claim repeats an earlier one, perhaps under another name.

    It must be in the same file, and either nearby or about the same code, which may have moved.
    """
    if earlier.path != later.path:
        return False
    first, second = _Profile(earlier), _Profile(later)
    distance = _distance(earlier, later)
    if distance > _FEW_LINES and first.code_words.weights and first.code == second.code:
        return _likeness(first, second, 0) >= _ALIKE_FROM_AFAR
    return distance <= _NEARBY_LINES and _match(first, second, distance) >= _ALIKE_FROM_AFAR


def plain_signature(signature: str) -> str:
    return re.sub(r"[\s_-]+", "-", signature.strip().casefold())


def _match(first: _Profile, second: _Profile, distance: float) -> float:
    """How well two claims match, or 0. A shared signature beats any likeness of words."""
    if first.name == second.name and distance <= _FEW_LINES:
        return 1 + (_FEW_LINES - distance) + first.words.cosine(second.words)
    return _likeness(first, second, distance)


def _likeness(first: _Profile, second: _Profile, distance: float) -> float:
    """The cosine of two claims' words if it is enough at this distance, or else 0."""
    is_far = distance > _NEARBY_LINES
    if is_far and not (first.points_at(second) or second.points_at(first)):
        return 0
    if len(first.words.shared(second.words)) >= _MANY_WORDS:
        least = _ALIKE_FROM_AFAR if is_far else _ALIKE
    elif distance == 0 and first.claim.line:
        least = _ALIKE_IF_BRIEF
    else:
        return 0
    cosine = first.words.cosine(second.words)
    if cosine < least or first.rare_words.cosine(second.rare_words) < _ALIKE_IN_RARE_WORDS:
        return 0
    is_repeat = distance > _FEW_LINES and first.code_words.cosine(second.code_words) >= _ALIKE_CODE
    return 0 if is_repeat else cosine


def _distance(first: Claim, second: Claim) -> float:
    """Lines between two claims. An old line and a new one are never the very same line."""
    if first.path != second.path or (first.line is None) != (second.line is None):
        return math.inf
    return max(abs((first.line or 0) - (second.line or 0)), first.side != second.side)


def _discount_common_words(profiles: Sequence[_Profile]) -> None:
    """Weigh each word down by the most claims in which any one reviewer uses it."""
    uses = Counter((p.author, word) for p in profiles for word in p.words.weights)
    most: Counter[str] = Counter()
    for (_, word), count in uses.items():
        most[word] = max(most[word], count)
    for profile in profiles:
        weights = profile.words.weights.items()
        profile.rare_words = _Bag({word: n / math.sqrt(most[word]) for word, n in weights})


def _candidates(profiles: Sequence[_Profile]) -> Iterator[tuple[int, int]]:
    """The pairs that are worth comparing: a bounded number for each claim."""
    uses = Counter(word for profile in profiles for word in profile.words.weights)
    lists: defaultdict[tuple[str | None, ...], list[int]] = defaultdict(list)
    for number, profile in enumerate(profiles):
        path = profile.claim.path
        shared = sorted((uses[word], word) for word in profile.words.weights if uses[word] > 1)
        keys = [("word", word) for _, word in shared[:_RAREST_WORDS]]
        for key in (("file", path), ("name", path, profile.name), *keys):
            yield from ((earlier, number) for earlier in lists[key][-_NEIGHBOURS:])
            lists[key].append(number)


def _position(claim: Claim) -> tuple[str, int, str, str]:
    return claim.path or "", claim.line or 0, claim.signature, repr(claim)


def _words(text: str) -> set[str]:
    """The stems in a text. Names in code are split into their words."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", text)).casefold()
    pieces = _PAIRED.split(text)
    words = set(_WORD.findall(" ".join(pieces[::2]))) - _FILLER
    pairs = {a + b for run in pieces[1::2] for a, b in pairwise(run)}
    return {word.removesuffix("s")[:_STEM_LETTERS] for word in words} | pairs
