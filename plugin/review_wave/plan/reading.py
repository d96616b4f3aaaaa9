"""Reading a plan and checking every file that it binds. Needs nothing outside the plan's folder."""

from pathlib import Path
from typing import NamedTuple

from review_wave import files, hosts, limits, records
from review_wave.change.excerpt import Row, rows
from review_wave.change.snapshot import Snapshot, read_snapshot, require_leaf_scope
from review_wave.digest import Measure, measure, measure_file, sha256
from review_wave.errors import BadInput
from review_wave.git.objects import Trees
from review_wave.plan import capacity
from review_wave.plan.cards import retained_path
from review_wave.plan.writing import DIFF
from review_wave.records.plan import CapacityEvidence, Node, Plan, SentLines


class Context(NamedTuple):
    node: Node
    data: bytes
    card: bytes
    # The context without the source and the diff.
    framing: bytes
    sent: SentLines | None


class FrozenPlan(NamedTuple):
    path: Path
    sha256: str
    plan: Plan
    source: bytes
    diff: bytes
    contexts: tuple[Context, ...]
    digests: dict[Path, str]

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def host(self) -> str:
        return self.plan.host or hosts.DEFAULT

    @property
    def trees(self) -> Trees | None:
        """What the reviewers' tools read, if the plan gives them any."""
        if (scope := self.plan.tools) is None:
            return None
        objects = files.real(self.folder / scope.objects)
        return Trees(Path(scope.git_dir), objects, scope.old_tree, scope.new_tree)

    @property
    def is_historical(self) -> bool:
        return self.plan.schema_version == 1 or self.plan.source_rating_version is None

    def require_current(self) -> Snapshot:
        """Refuse a plan that may be validated but not run, and give its snapshot."""
        if self.is_historical:
            raise BadInput(
                "plan-historical",
                "Only a schema-2 plan with source_rating_version 1 can be run or accepted.",
                "Read this one with --validate-evidence, and prepare a new review.",
            )
        require_leaf_scope(snapshot := read_snapshot(self.source))
        return snapshot

    def require_no_drift(self) -> None:
        for path, digest in self.digests.items():
            if not path.is_file() or measure_file(path).sha256 != digest:
                message = f"{path} changed after the plan was checked."
                raise BadInput("input-drift", message, "Prepare the review again.")


class _Lines(NamedTuple):
    """Each file's lines, and each row of the diff by its text in an excerpt."""

    source: dict[str, list[str]]
    diff: dict[str, Row]


def read_bound(folder: Path, relative: str, digest: str, limit: int) -> tuple[Path, bytes, Measure]:
    path = files.beneath(folder, relative)
    measured = measure(data := files.read(path, limit))
    if measured.sha256 != digest:
        raise BadInput("digest-mismatch", f"{path} does not have the SHA-256 that binds it.")
    return path, data, measured


def read_plan(path: Path) -> FrozenPlan:
    path = files.real(path)
    data = files.read(path, limits.METADATA)
    plan = records.load(Plan, data, str(path))
    digest = sha256(data)
    frozen = FrozenPlan(path, digest, plan, b"", b"", (), {path: digest})
    _require(
        len({node.role_id for node in plan.nodes}) == len(plan.nodes),
        "role-repeated",
        "A role appears twice in the plan.",
    )
    if plan.schema_version == 2:
        frozen = _with_change(frozen)
    patch = frozen.folder / DIFF
    if patch.exists() and frozen.digests.get(patch) != plan.review_input_sha256:
        _bind(frozen, DIFF, plan.review_input_sha256, limits.RUN_RECORD)
    has_excerpts = any(node.sent_path for node in plan.nodes)
    change = _Lines(
        source=read_snapshot(frozen.source).contents if has_excerpts else {},
        diff={str(row): row for row in rows(frozen.diff)} if has_excerpts else {},
    )
    return frozen._replace(contexts=tuple(_context(frozen, node, change) for node in plan.nodes))


def _with_change(frozen: FrozenPlan) -> FrozenPlan:
    plan = frozen.plan
    if not (plan.source_path and plan.source_sha256 and plan.diff_path and plan.diff_sha256):
        message = "A schema-2 plan needs source_path, source_sha256, diff_path and diff_sha256."
        raise BadInput("plan-invalid", message)
    _require(
        plan.diff_sha256 == plan.review_input_sha256,
        "plan-invalid",
        "diff_sha256 must equal review_input_sha256.",
    )
    limit = limits.SNAPSHOT if all(node.sent_path for node in plan.nodes) else limits.CONTEXT
    source, _ = _bind(frozen, plan.source_path, plan.source_sha256, limit)
    diff, _ = _bind(frozen, plan.diff_path, plan.diff_sha256, limit)
    return frozen._replace(source=source, diff=diff)


def _context(frozen: FrozenPlan, node: Node, change: _Lines) -> Context:
    whose = f"The context of {node.role_id}"
    data, measured = _bind(frozen, node.context_path, node.context_sha256, limits.CONTEXT)
    if measured.code_points is None:
        raise BadInput("context-invalid", f"{whose} is not valid UTF-8.")
    card, retained = b"", retained_path(node.role_id)
    if not frozen.is_historical or (frozen.folder / retained).exists():
        card, _ = _bind(frozen, retained, node.role_card_sha256, limits.METADATA)
    _require(data.startswith(card), "context-invalid", f"{whose} must open with its role card.")
    sent = None
    if node.sent_path:
        record, _ = _bind(frozen, node.sent_path, node.sent_sha256 or "", limits.RUN_RECORD)
        sent = records.load(SentLines, record, node.sent_path)
        framing = _around_excerpt(frozen, node, sent, change, data)
    else:
        framing = _around_whole_files(frozen, whose, data, len(card))
    if frozen.plan.schema_version == 2:
        _require_capacity(frozen, node, measured.size)
    return Context(node, data, card, framing, sent)


def _around_whole_files(frozen: FrozenPlan, whose: str, data: bytes, card_end: int) -> bytes:
    """Require the whole source and diff in a context, and return the rest of it."""
    spans = []
    for name, whole in (("source", frozen.source), ("diff", frozen.diff)):
        start = data.find(whole, card_end)
        _require(start >= 0, "context-invalid", f"{whose} must hold the whole {name}.")
        spans.append((start, start + len(whole)))
    (first, first_end), (second, second_end) = sorted(spans)
    return b"\n".join((data[:first], data[first_end:second], data[max(first_end, second_end) :]))


def _around_excerpt(
    frozen: FrozenPlan, node: Node, sent: SentLines, change: _Lines, data: bytes
) -> bytes:
    """Require the lines that are recorded as sent, and of the first reviewer the whole diff.

    A removed line may be left out if the diff adds the same code somewhere.
    """
    whose, lines = f"The context of {node.role_id}", data.decode().split("\n")
    contents, of_diff = change
    of_source = {
        f"{number}| {text}"
        for path, spans in sent.files.items()
        for first, last in spans
        for number, text in enumerate(contents.get(path, [])[first - 1 : last], first)
    }
    is_true = of_source <= {line.removeprefix("+") for line in lines}
    _require(is_true, "context-invalid", f"{whose} lacks lines that {node.sent_path} lists.")
    absent = [of_diff[text] for text in of_diff.keys() - lines]
    added = {"", *(line.partition("| ")[2].lstrip() for line in lines if line.startswith("+"))}
    is_whole = all(row.sign == "-" and row.text.lstrip() in added for row in absent)
    has_diff = is_whole or node is not frozen.plan.nodes[0]
    _require(has_diff, "context-invalid", f"{whose} must hold the whole diff.")
    rest = [line for line in lines if line not in of_diff and line not in of_source]
    return "\n".join(rest).encode()


def _require_capacity(frozen: FrozenPlan, node: Node, size: int) -> None:
    receipt, whose = node.capacity_receipt, f"The capacity receipt of {node.role_id}"
    if receipt is None:
        raise BadInput("receipt-mismatch", f"{whose} is missing.")
    where = receipt.capacity_evidence_path
    data, _ = _bind(frozen, where, receipt.capacity_evidence_sha256, limits.METADATA)
    observed = records.load(CapacityEvidence, data, where)
    expected = [
        ("context_sha256", node.context_sha256),
        ("model", node.model),
        ("model", observed.model),
        ("input_tokens", size),
        ("source_path", frozen.plan.source_path),
        ("source_sha256", frozen.plan.source_sha256),
        ("supported_capacity_tokens", observed.observed_supported_capacity_tokens),
        ("default_context_window", observed.observed_default_context_window),
    ]
    for name, value in expected:
        _require(
            getattr(receipt, name) == value, "receipt-mismatch", f"{whose}: {name} must be {value}."
        )
    window = node.model_context_window or receipt.default_context_window
    _require(
        window <= receipt.supported_capacity_tokens,
        "window-unsupported",
        f"The window of {node.role_id} ({window:,}) is above the evidenced capacity of "
        f"{node.model} ({receipt.supported_capacity_tokens:,}).",
    )
    if not capacity.admits(receipt, window):
        reserves = receipt.instruction_reserve_tokens + receipt.output_reserve_tokens
        raise BadInput(
            "capacity-exceeded",
            f"The context of {node.role_id} ({size:,} bytes) and its reserves ({reserves:,}) do "
            f"not fit {receipt.effective_window_percent}% of a window of {window:,} tokens.",
            "Review fewer files; never shorten the source.",
        )


def _bind(frozen: FrozenPlan, relative: str, digest: str, limit: int) -> tuple[bytes, Measure]:
    path, data, measured = read_bound(frozen.folder, relative, digest, limit)
    frozen.digests[path] = digest
    return data, measured


def _require(holds: bool, code: str, message: str) -> None:
    if not holds:
        raise BadInput(code, message)
