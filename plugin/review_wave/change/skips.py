"""The rules that decide whether a changed file is skipped, or cannot be reviewed.

`SkipRules.by_name` is asked first, then `by_content` or, for a file that was not read, `left_out`
or `too_large`. coverage.py applies them to a change, and adds what concerns renames and submodules.

A skip rests on a file's name or on the base revision, never on content that the change adds.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from review_wave.change import Rules
from review_wave.change.text import content_of, has_unreadable_bytes, is_utf8
from review_wave.errors import BadInput
from review_wave.git.attributes import Attributes
from review_wave.git.objects import is_lock_file
from review_wave.git.status import LeftOut
from review_wave.records.run import EXCLUDED
from review_wave.secrets import sensitive_name
from review_wave.text import one_line, size

ATTRIBUTES = ("linguist-generated", "linguist-vendored", "binary")

_BINARY_FORMATS = """
    7z a aab aac aar ai apk arrow avi avif avro bin blend bmp br bz2 ckpt class dat db deb dex dll
    dmg doc docx ds_store dylib ear egg elf eot epub exe feather flac gguf gif glb gz h5 hdf5 heic
    icns ico img ipa iso jar jpeg jpg lib lockb lz4 m4a mkv mo mov mp3 mp4 npy npz o obj odp ods
    odt ogg onnx opus orc otf parquet pb pdb pdf pickle pkl png ppt pptx psd pt pth pyc pyd rar rpm
    safetensors so sqlite sqlite3 tar tflite tgz tif tiff ttc ttf war wasm wav webm webp whl woff
    woff2 xls xlsx xz zip zst
"""
BINARY_FORMATS = frozenset(_BINARY_FORMATS.split())
VENDORED = frozenset({"node_modules", "bower_components", "third_party", "third-party"})
# These package managers fill a `vendor` folder. Without one, the folder may be the project's own.
MANIFESTS = ("go.mod", "composer.json", "Gemfile", "Cargo.toml")
MINIFIED = (".min.js", ".min.mjs", ".min.css", ".js.map", ".mjs.map", ".css.map")
GENERATED = ("_pb2.py", "_pb2.pyi", "_pb2_grpc.py", ".pb.go", ".pb.cc", ".pb.h", ".g.dart")
# A plan review keeps these files beside the plan.
SIDECAR_ENDINGS = (".codex-request", ".codex-feedback", ".codex-revisions")
SIDECAR = "a sidecar of a plan review"

_LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\n"
_GENERATED_MARK = rb"(?im)^[ \t]*[#/*;<!-]+ ?(@generated\b|.{0,80}generated.{0,120}do not edit)"


class Fate(NamedTuple):
    """What becomes of a file that is left out."""

    skipped: bool  # Otherwise it is unreviewed, which leaves the review incomplete.
    reason: str


def skipped(reason: str) -> Fate:
    return Fate(True, reason)


def unreviewed(reason: str) -> Fate:
    return Fate(False, reason)


# `Fates` takes this skip back when a change has nothing else to review.
LOCK_FILE = skipped("lock file")
MAX_LINE_BYTES = 1_000_000
TOO_LONG = unreviewed(f"too large for any model: a changed line is over {size(MAX_LINE_BYTES)}")


class SkipRules:
    """The rules for one change. A method returns None for a file that is to be reviewed."""

    def __init__(
        self, rules: Rules, base_attributes: Attributes, manifests: Collection[str]
    ) -> None:
        self._included = matcher(rules.include, "--include")
        self._excluded = matcher(rules.exclude, "--exclude")
        self._configured = matcher(rules.skip, "skip")
        self._reviewed = rules.reviewed or frozenset()
        self._attributes = base_attributes
        self._manifests = manifests

    def is_included(self, path: str) -> bool:
        return path in self._reviewed or self._included(path)

    def is_vendored(self, path: str) -> bool:
        return (
            path.startswith("vendor/")
            or not VENDORED.isdisjoint(path.split("/")[:-1])
            or any(manifest in self._manifests for manifest in manifest_paths(path))
            or "linguist-vendored" in self._attributes.get(path, {})
        )

    def by_name(self, path: str) -> Fate | None:
        """Decide from a file's path and the base's attributes. The first rule that applies wins."""
        if rule := sensitive_name(path):
            return skipped(f"sensitive file ({rule})")
        if path.endswith(SIDECAR_ENDINGS):
            return skipped(SIDECAR)
        if self._excluded(path):
            return skipped(EXCLUDED)
        if self.is_included(path):
            return None
        marked = self._attributes.get(path, {})
        for applies, reason in (
            (self._configured(path), "matches a skip pattern of the project"),
            ("linguist-vendored" in marked, "vendored, says the base's .gitattributes"),
            (self.is_vendored(path), "vendored"),
            (is_lock_file(path), LOCK_FILE.reason),
            (path.endswith(MINIFIED), "minified"),
            (path.endswith(GENERATED), "generated"),
            ("linguist-generated" in marked, "generated, says the base's .gitattributes"),
        ):
            if applies:
                return skipped(reason)
        return None

    def by_content(self, path: str, old: bytes | None, new: bytes | None) -> Fate | None:
        """Decide from a file's two sides. A side is None if the file is added or deleted."""
        if new and not _has_binary_extension(path) and content_of(new) == "utf-16":
            # Even --include does not send it, because its secrets could not be masked.
            step = "save it as UTF-8, or set its working-tree-encoding in .gitattributes"
            return unreviewed(f"UTF-16 text; {step}")
        if self.is_included(path):
            return None
        sides = [side for side in (old, new) if side is not None]
        named = self._has_binary_name(path)
        if all(_is_pointer(side) for side in sides) and (named or old is not None):
            return skipped("stored in Git LFS")
        if new is not None and _is_pointer(new):
            return unreviewed("this change puts its content in Git LFS")
        if self._is_binary(path, sides[-1]):
            if old and not self._is_binary(path, old) and not _is_pointer(old):
                return unreviewed("this change turns text into binary; --include or --exclude it")
            if old or named:
                return skipped("binary")
            return unreviewed("NUL bytes, but not a known binary format; --include or --exclude it")
        if old is None or is_lock_file(path):
            return None
        if all(_is_minified(path, side) for side in sides):
            return skipped("minified")
        if all(_is_generated(side) for side in sides):
            return skipped("generated, says its header in the base")
        return None

    def left_out(self, item: LeftOut) -> Fate:
        """Decide for a file of the work tree that could not go into the new tree."""
        if item.cause == "large":
            return self.too_large(item.path, item.reason)
        is_lfs = item.cause == "lfs" and not self.is_included(item.path)
        needs_no_review = is_lfs or item.cause in ("worktree", "sensitive")
        return skipped(item.reason) if needs_no_review else unreviewed(item.reason)

    def too_large(self, path: str, reason: str) -> Fate:
        """Decide for a file that is too large to read, of which only the name is known."""
        is_binary = self._has_binary_name(path) and not self.is_included(path)
        return skipped("binary") if is_binary else unreviewed(reason)

    def _has_binary_name(self, path: str) -> bool:
        return _has_binary_extension(path) or "binary" in self._attributes.get(path, {})

    def _is_binary(self, path: str, data: bytes) -> bool:
        return is_binary(path, data) or (self._has_binary_name(path) and not is_utf8(data))


def is_binary(path: str, data: bytes) -> bool:
    # Some formats, PDF among them, can go a long way without a NUL.
    if _has_binary_extension(path):
        return has_unreadable_bytes(data)
    return content_of(data) == "binary"


def is_too_long(path: str, old: bytes, new: bytes) -> bool:
    """Whether a changed line could never be sent. Base64 and a notebook's outputs will shrink."""
    if max(len(old), len(new)) <= MAX_LINE_BYTES or path.endswith(".ipynb"):
        return False
    changed = set(old.split(b"\n")) ^ set(new.split(b"\n"))
    long = (line for line in changed if len(line) > MAX_LINE_BYTES)
    return any(
        len(re.sub(rb"(?<![\w+/])[\w+/]{200,}", b"", line)) > MAX_LINE_BYTES for line in long
    )


def manifest_paths(path: str) -> Iterator[str]:
    """The files that, if the base has one, make a `vendor` folder above this path a package's."""
    at = 0
    while at := path.find("/vendor/", at) + 1:
        yield from (path[:at] + name for name in MANIFESTS)


def _has_binary_extension(path: str) -> bool:
    _, dot, extension = path.rpartition(".")
    return bool(dot) and extension.lower() in BINARY_FORMATS


def _is_pointer(data: bytes) -> bool:
    return data.startswith(_LFS_POINTER) and bool(
        re.fullmatch(rb"oid sha256:[0-9a-f]{64}\nsize \d+\n", data[len(_LFS_POINTER) :])
    )


def _is_minified(path: str, data: bytes) -> bool:
    return path.endswith((".js", ".mjs", ".css")) and len(data) > 1000 * (data.count(b"\n") + 1)


def _is_generated(data: bytes) -> bool:
    return b"generated" in data[:500].lower() and bool(re.search(_GENERATED_MARK, data[:500]))


def matcher(patterns: Sequence[str], option: str) -> Callable[[str], bool]:
    if not patterns:
        return lambda _: False
    import pathspec  # It is slow to import, and most reviews have no pattern.

    try:
        return pathspec.GitIgnoreSpec.from_lines(patterns).match_file
    except (ValueError, re.error) as error:
        raise BadInput(
            "pattern-invalid",
            f"{option}: {one_line(str(error))}.",
            "Write patterns as in .gitignore.",
        ) from None
