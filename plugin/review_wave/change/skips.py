"""Which files are skipped, and which cannot be reviewed.

A skip rests on a file's name or on the base revision, never on content that the change adds.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from review_wave.change.values import Rules
from review_wave.errors import BadInput
from review_wave.git.attributes import Attributes
from review_wave.secrets import sensitive_name
from review_wave.text import one_line

ATTRIBUTES = ("linguist-generated", "linguist-vendored", "binary")

_LOCK_FILES = """
    .terraform.lock.hcl Cargo.lock Cartfile.resolved Chart.lock Gemfile.lock Gopkg.lock
    MODULE.bazel.lock Package.resolved Pipfile.lock Podfile.lock bun.lock bun.lockb composer.lock
    conan.lock conda-lock.yml deno.lock flake.lock go.sum go.work.sum gradle.lockfile mix.lock
    npm-shrinkwrap.json package-lock.json packages.lock.json pdm.lock pixi.lock pnpm-lock.yaml
    poetry.lock pubspec.lock pylock.toml renv.lock uv.lock yarn.lock
"""
_BINARY_FORMATS = """
    7z a aab aac aar ai apk arrow avi avif avro bin blend bmp br bz2 ckpt class dat db deb dex dll
    dmg doc docx ds_store dylib ear egg elf eot epub exe feather flac gguf gif glb gz h5 hdf5 heic
    icns ico img ipa iso jar jpeg jpg lib lz4 m4a mkv mo mov mp3 mp4 npy npz o obj odp ods odt ogg
    onnx opus orc otf parquet pb pdb pdf pickle pkl png ppt pptx psd pt pth pyc pyd rar rpm
    safetensors so sqlite sqlite3 tar tflite tgz tif tiff ttc ttf war wasm wav webm webp whl woff
    woff2 xls xlsx xz zip zst
"""
LOCK_FILES = frozenset(_LOCK_FILES.split())
BINARY_FORMATS = frozenset(_BINARY_FORMATS.split())
VENDORED = frozenset({"node_modules", "bower_components", "third_party", "third-party"})
# The package managers that fill a `vendor` folder. Elsewhere it may be about those who sell.
MANIFESTS = ("go.mod", "composer.json", "Gemfile", "Cargo.toml")
MINIFIED = (".min.js", ".min.mjs", ".min.css", ".js.map", ".mjs.map", ".css.map")
GENERATED = ("_pb2.py", "_pb2.pyi", "_pb2_grpc.py", ".pb.go", ".pb.cc", ".pb.h", ".g.dart")

_LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\n"
_UTF16 = (b"\xff\xfe", b"\xfe\xff")
_GENERATED_MARK = rb"(?im)^[ \t]*[#/*;<!-]+ ?(@generated\b|.{0,80}generated.{0,120}do not edit)"


class Fate(NamedTuple):
    """What becomes of a file that is left out."""

    skipped: bool  # otherwise unreviewed, which leaves the review incomplete
    reason: str


class Judge:
    """Each method returns None for a file that it sees no reason to leave out."""

    def __init__(
        self, rules: Rules, base_attributes: Attributes, manifests: Collection[str]
    ) -> None:
        self.included = matcher(rules.include, "--include")
        self._excluded = matcher(rules.exclude, "--exclude")
        self._configured = matcher(rules.skip, "skip")
        self._attributes = base_attributes
        self._manifests = manifests

    def is_vendored(self, path: str) -> bool:
        return (
            path.startswith("vendor/")
            or not VENDORED.isdisjoint(path.split("/")[:-1])
            or any(manifest in self._manifests for manifest in manifest_paths(path))
            or "linguist-vendored" in self._attributes.get(path, {})
        )

    def by_name(self, path: str) -> Fate | None:
        if rule := sensitive_name(path):
            return Fate(True, f"sensitive file ({rule})")
        if self._excluded(path):
            return Fate(True, "matches --exclude")
        if self.included(path):
            return None
        name = path.rpartition("/")[2]
        marked = self._attributes.get(path, {})
        for applies, reason in (
            (self._configured(path), "matches a skip pattern of the project"),
            (name in LOCK_FILES, "lock file"),
            ("linguist-vendored" in marked, "vendored, says the base's .gitattributes"),
            (self.is_vendored(path), "vendored"),
            (name.endswith(MINIFIED), "minified"),
            (name.endswith(GENERATED), "generated"),
            ("linguist-generated" in marked, "generated, says the base's .gitattributes"),
        ):
            if applies:
                return Fate(True, reason)
        return None

    def unread(self, path: str, reason: str) -> Fate:
        """For a file too large to read, of which only the name is known."""
        if self._binary_name(path) and not self.included(path):
            return Fate(True, "binary")
        return Fate(False, reason)

    def by_content(self, path: str, old: bytes | None, new: bytes | None) -> Fate | None:
        if self.included(path):
            return None
        sides = [side for side in (old, new) if side is not None]
        named = self._binary_name(path)
        if all(_is_pointer(side) for side in sides) and (named or old is not None):
            return Fate(True, "stored in Git LFS")
        if new is not None and _is_pointer(new):
            return Fate(False, "this change puts its content in Git LFS")
        if any(_is_binary(side, named) for side in sides):
            return _binary(old, new, named)
        if old is not None and all(_is_minified(path, side) for side in sides):
            return Fate(True, "minified")
        if old is not None and all(_is_generated(side) for side in sides):
            return Fate(True, "generated, says its header in the base")
        return None

    def _binary_name(self, path: str) -> bool:
        _, dot, extension = path.rpartition(".")
        known = bool(dot) and extension.lower() in BINARY_FORMATS
        return known or "binary" in self._attributes.get(path, {})


def manifest_paths(path: str) -> Iterator[str]:
    """The files that, if the base has one, make a `vendor` folder above this path a package's."""
    at = 0
    while at := path.find("/vendor/", at) + 1:
        yield from (path[:at] + name for name in MANIFESTS)


def has_nul(data: bytes) -> bool:
    """Git's own test for a binary file."""
    return data.find(b"\0", 0, 8000) >= 0


def _binary(old: bytes | None, new: bytes | None, named: bool) -> Fate | None:
    if new is None:
        return Fate(True, "binary")
    if not _is_binary(new, named):
        return None
    if new.startswith(_UTF16) and not named:
        return Fate(False, "UTF-16 text; save it as UTF-8, or --exclude it")
    if old and not _is_binary(old, named) and not _is_pointer(old):
        return Fate(False, "this change turns text into binary; --include or --exclude it")
    if old or named:
        return Fate(True, "binary")
    return Fate(False, "NUL bytes, but not a known binary format; --include or --exclude it")


def _is_binary(data: bytes, named: bool) -> bool:
    # Some formats, PDF among them, can go a long way without a NUL.
    return has_nul(data) or (named and "\ufffd" in data.decode(errors="replace"))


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
    import pathspec

    try:
        return pathspec.GitIgnoreSpec.from_lines(patterns).match_file
    except (ValueError, re.error) as error:
        raise BadInput(
            "pattern-invalid",
            f"{option}: {one_line(str(error))}.",
            "Write patterns as in .gitignore.",
        ) from None
