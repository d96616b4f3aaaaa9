"""A snapshot of named files and folders, changed or not, for a plan that is made by hand."""

from review_wave.change.coverage import MAX_CHANGE_BYTES, present
from review_wave.change.read import no_match
from review_wave.change.redactor import Redactor, masked_files
from review_wave.change.skips import is_binary
from review_wave.change.snapshot import Kind, assemble, source
from review_wave.change.text import is_text
from review_wave.change.values import Source
from review_wave.errors import BadInput
from review_wave.git.diff import SUBMODULE, SYMLINK, Version, differences, versions
from review_wave.git.freeze import Frozen
from review_wave.git.objects import Reader, too_large
from review_wave.git.repository import within
from review_wave.records.run import Omission
from review_wave.text import one_line, size


def snapshot_scope(frozen: Frozen) -> tuple[bytes, list[Omission]]:
    """The snapshot of `frozen.paths`, and what it withholds from the folders among them."""
    trees = frozen.trees
    current = {item.path: item for item in versions(trees, trees.new, frozen.paths)}
    known = {*current, *(item.path for item in versions(trees, trees.old, frozen.paths))}
    known.update(item.path for item in frozen.left_out)
    for scope in frozen.paths:
        if scope not in known and not any(within(path, (scope,)) for path in known):
            raise no_match(frozen, scope)
    withheld = {item.path: item.reason for item in frozen.left_out if item.cause != "staged"}
    withheld |= {path: "a submodule" for path, item in current.items() if item.mode == SUBMODULE}
    redactor = Redactor(differences(trees))
    withheld |= {path: why for path in known if (why := redactor.withheld(path))}
    parts = [source(path, "missing") for path in known - current.keys() - withheld.keys()]
    wanted = [item for path, item in current.items() if path not in withheld]
    total = 0
    with Reader(trees.git) as reader, Reader(trees.git) as twins:
        for item, blob in zip(wanted, reader.fetch([item.blob for item in wanted]), strict=True):
            _, _, length, content = present(item, blob)
            if content is None:
                withheld[item.path] = too_large(length)
                continue
            shown = masked_files(twins, redactor, "new", {item.path: content}, ())
            parts.append(_source(item, content, shown[item.path]))
            if (total := total + len(parts[-1].section)) > MAX_CHANGE_BYTES:
                message = f"The snapshot would be over the limit of {size(MAX_CHANGE_BYTES)}."
                raise BadInput("scope-too-large", message, "Name fewer files.")
    if named := [path for path in frozen.paths if path in withheld]:
        message = f"{one_line(named[0])} cannot go into a snapshot: {withheld[named[0]]}."
        raise BadInput("scope-withheld", message, "Leave it out of --scope-path.")
    omitted = [Omission(path=path, reason=why) for path, why in sorted(withheld.items())]
    return assemble(sorted(frozen.paths), sorted(parts)), omitted


def _source(item: Version, content: bytes, masked: bytes) -> Source:
    if is_binary(item.path, content) or not is_text(content):
        return source(item.path, "binary", content)
    kind: Kind = "symlink" if item.mode == SYMLINK else "file"
    return source(item.path, kind, content, masked)
