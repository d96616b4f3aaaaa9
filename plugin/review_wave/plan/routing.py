"""How risky a set of changed files is, and which roles it calls for. Pure."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from review_wave.change import ChangedFile
from review_wave.change.kinds import Kind, kind_of
from review_wave.records.fields import Risk
from review_wave.text import count

ChangedFiles = Sequence[ChangedFile]

TRIVIAL_LINES = 4
REWORKED_LINES = 20
BROAD_FILES = 12
BROAD_LINES = 600
MOST_SWEEPS = 3
# Defects come in clusters: a reviewer who finds this many of `medium` or worse has missed others.
MANY_FINDINGS = 4

_PUBLIC_API = r"\.(pyi|d\.ts|proto|graphql)$|(^|/)(setup\.py$|openapi)"
_DATA_FORMATS = r"\.(sql|prisma|avsc)$"
# Words in the name of a file or of its folder, however they are cased or punctuated.
_DATA = "migrate migration migrations alembic"
_HOT = "perf cache caching query queries pool scheduler"
_SENSITIVE = """
    auth authn authz oauth authentication authorization authorisation login password passwords
    crypto security secret secrets permission permissions acl sandbox payment payments billing
"""
# Words in added lines.
_RISKY_WORDS = ("drop table", "drop column", "shell=true", "verify=false", "pickle.load")
_DATA_WORDS = ("create table", "alter table", "drop table", "create index")
_CHALLENGER = "challenger"
# Who reads a change that holds no code and no test.
_WITHOUT_CODE: dict[Kind, str] = {
    "build": "cicd-steward",
    "packaging": "oss-shepherd",
    "docs": "doc-scribe",
    "changelog": "doc-scribe",
}


class RoleRequest(NamedTuple):
    """What the user and the project asked for."""

    chosen: tuple[str, ...] = ()  # These replace the routed roles.
    always: tuple[str, ...] = ()
    quick: bool = False
    thorough: bool = False


class Routing(NamedTuple):
    risk: Risk
    risk_reason: str
    # The reviewers, each with its reason. There are several only if the user chose them.
    roles: dict[str, str]
    # The other roles that the change calls for, whose cards follow the first reviewer's own.
    cards: Mapping[str, str] = {}
    sweeps: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()
    # How many findings call for the first sweep. With 0, it always follows.
    sweep_after: int = 0

    @property
    def sure_sweeps(self) -> tuple[str, ...]:
        return () if self.sweep_after else self.sweeps

    def unswept(self) -> "Routing":
        return self._replace(sweeps=(), left_out=self.left_out + self.sure_sweeps)


class _Field(NamedTuple):
    what: str
    files: ChangedFiles
    # How many changed lines call for its card.
    least: int


def route(
    changed: ChangedFiles,
    requested: RoleRequest,
    claims: Mapping[str, frozenset[str]],
    whole: Routing | None = None,
) -> Routing:
    """Choose the reviewer, its further cards and the sweeps.

    `claims` gives the changed paths of each of the project's own roles. A second look keeps the
    reviewers, cards and sweeps of the `whole` change.
    """
    risk, risk_reason = _risk(changed)
    fields = {role: field for role, field in _fields(changed, claims).items() if field.files}
    called = dict.fromkeys(requested.always, "always asked for by the project")
    for role, (what, files, least) in fields.items():
        if _lines(files) >= least and (risk != "trivial" or role in claims):
            called.setdefault(role, _because(what, files))
    roles = dict.fromkeys(requested.chosen, "chosen with --role") or dict([_generalist(changed)])
    sweeps = [_CHALLENGER] * (risk != "trivial" or requested.thorough)
    after = 0 if risk == "high" or requested.thorough else MANY_FINDINGS
    if requested.thorough:
        sweeps += ["qa-specialist"] * bool(_of_kind(changed, "code", "test", "build")) + [*fields]
    if whole:
        roles, sweeps, after = whole.roles, list(whole.sweeps), whole.sweep_after
        called |= whole.cards
    sweeps = [role for role in dict.fromkeys(sweeps) if role not in roles][:MOST_SWEEPS]
    cards = {role: why for role, why in called.items() if role not in roles}
    routing = Routing(risk, risk_reason, roles, cards, tuple(sweeps), sweep_after=after)
    if requested.chosen and not requested.thorough:
        left_out = tuple(dict.fromkeys([*cards, *routing.sure_sweeps]))
        return Routing(risk, risk_reason, roles, left_out=left_out)
    return routing.unswept() if requested.quick else routing


def _generalist(changed: ChangedFiles) -> tuple[str, str]:
    """The role that reads the whole change, and why."""
    if code := _of_kind(changed, "code") or _of_kind(changed, "test", "data"):
        return "sw-engineer", _because("source", code)
    kind = next(kind for kind in _WITHOUT_CODE if _of_kind(changed, kind))
    return _WITHOUT_CODE[kind], _because(kind, _of_kind(changed, kind))


def _fields(changed: ChangedFiles, claims: Mapping[str, frozenset[str]]) -> dict[str, _Field]:
    code = _of_kind(changed, "code")
    stored = _about(code, _DATA) + _named(code, _DATA_FORMATS) + _adding(code, _DATA_WORDS)
    public = _of_kind(changed, "packaging") + _named(code, _PUBLIC_API)
    projects = {
        role: _Field("its paths", [file for file in changed if file.path in paths], 0)
        for role, paths in claims.items()
    }
    installed = {
        "data-steward": _Field("stored data", list({f.path: f for f in stored}.values()), 1),
        "cicd-steward": _Field("CI or build", _of_kind(changed, "build"), 30),
        "oss-shepherd": _Field("packaging or public API", public, 40),
        "performance-engineer": _Field("a hot path", _about(code, _HOT), 100),
        "doc-scribe": _Field("documentation", _of_kind(changed, "docs"), 150),
    }
    return projects | {role: field for role, field in installed.items() if role not in projects}


def _risk(changed: ChangedFiles) -> tuple[Risk, str]:
    code, lines = _of_kind(changed, "code"), _lines(changed)
    extent = f"{count(lines, 'changed line')} in {count(len(changed), 'file')}"
    if risky := _adding(code, _RISKY_WORDS):
        return "high", _because("a destructive or unsafe call", risky)
    # A site's scripts are named for its pages.
    if sensitive := [f for f in _about(code, _SENSITIVE) if not re.match("docs?/", f.path)]:
        return "high", _because("security or money", sensitive)
    if len(_of_kind(changed, "docs", "changelog")) == len(changed):
        return "trivial", f"only documentation: {extent}"
    # A file that goes away, or gets a small edit such as a new name, leaves little to get wrong.
    written = [file for file in code if file.status != "deleted"]
    reworked = [file for file in written if _lines([file]) >= REWORKED_LINES]
    if len(reworked) >= BROAD_FILES or _lines(written) >= BROAD_LINES:
        return "broad", extent
    return "trivial" if lines <= TRIVIAL_LINES and len(changed) == 1 else "local", extent


def _lines(files: ChangedFiles) -> int:
    return sum(file.added + file.removed for file in files)


def _of_kind(files: ChangedFiles, *kinds: Kind) -> list[ChangedFile]:
    return [file for file in files if kind_of(file.path) in kinds]


def _named(files: ChangedFiles, pattern: str) -> list[ChangedFile]:
    return [file for file in files if re.search(pattern, file.path.lower())]


def _about(files: ChangedFiles, topic: str) -> list[ChangedFile]:
    def words(path: str) -> list[str]:
        return re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", " ".join(path.split("/")[-2:]))

    wanted = set(topic.split())
    return [file for file in files if not wanted.isdisjoint(map(str.lower, words(file.path)))]


def _adding(files: ChangedFiles, words: tuple[str, ...]) -> list[ChangedFile]:
    pattern = rf"(?m)^\+.*(?:{'|'.join(map(re.escape, words))})".encode()
    return [file for file in files if re.search(pattern, file.patch.lower())]


def _because(what: str, matching: ChangedFiles) -> str:
    more = f" and {len(matching) - 1:,} more" if len(matching) > 1 else ""
    return f"{what} in {matching[0].path}{more}"
