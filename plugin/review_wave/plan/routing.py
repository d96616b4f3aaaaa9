"""How risky a set of changed files is, who reviews it, and which files each is sent. Pure."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from review_wave import limits
from review_wave.change import ChangedFile
from review_wave.change.kinds import Kind, kind_of
from review_wave.records.fields import Risk
from review_wave.text import count

ChangedFiles = Sequence[ChangedFile]

TRIVIAL_LINES = 4
REWORKED_LINES = 20
BROAD_FILES = 12
BROAD_LINES = 600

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
_FOR_RISK = ("qa-specialist", "challenger")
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
    # Each role with its reason. The first is sent every file.
    roles: dict[str, str]
    left_out: tuple[str, ...]
    # The files of each role that is not sent them all.
    fields: Mapping[str, ChangedFiles]


class _Field(NamedTuple):
    what: str
    files: ChangedFiles
    # How many changed lines make work for a specialist. None: only broad or high risk does.
    least: int | None


def route(
    changed: ChangedFiles,
    requested: RoleRequest,
    claims: Mapping[str, frozenset[str]],
    earlier: Mapping[str, str] | None = None,
) -> Routing:
    """Choose the reviewers.

    `claims` gives the changed paths of each of the project's own roles. For a second look,
    `earlier` gives the roles of the whole change, of which those with something to read stay.
    """
    risk, risk_reason = _risk(changed)
    fields = _fields(changed, claims)
    general, why = _generalist(changed)
    called = dict.fromkeys(requested.always, "always asked for by the project")
    called.setdefault(general, why)
    if risk in ("broad", "high"):
        called |= {role: f"{risk} risk" for role in _FOR_RISK if role not in called}
    for role, (what, files, least) in fields.items():
        is_work = least is not None and _lines(files) >= least and risk != "trivial"
        if files and (is_work or requested.thorough):
            called.setdefault(role, _because(what, files))

    asked = {*requested.chosen, *requested.always}
    own = {role: field.files for role, field in fields.items()}
    own.setdefault("challenger", _of_kind(changed, "code", "build"))
    own = {role: files for role, files in own.items() if role not in asked}
    if requested.chosen:
        roles = dict.fromkeys(requested.chosen, "chosen with --role")
    elif earlier:
        busy = [role for role in earlier if own.get(role, changed)] or list(earlier)[:1]
        roles = called = {role: earlier[role] for role in sorted(busy, key=general.__ne__)}
    else:
        roles = called
    if not requested.thorough:
        roles = dict(list(roles.items())[: 1 if requested.quick else limits.REVIEWERS])
    left_out = tuple(role for role in called if role not in roles)
    narrowed = {role: own[role] for role in list(roles)[1:] if own.get(role)}
    return Routing(risk, risk_reason, roles, left_out, narrowed)


def in_waves(changed: ChangedFiles, routing: Routing) -> Iterator[tuple[ChangedFiles, Routing]]:
    """Share the roles among as many waves as they need. A further one has only its roles' files."""
    every = list(routing.roles.items())
    for start in range(0, len(every), limits.REVIEWERS):
        roles = dict(every[start : start + limits.REVIEWERS])
        paths = {file.path for role in roles for file in routing.fields.get(role, changed)}
        fields = {role: routing.fields[role] for role in list(roles)[1:] if role in routing.fields}
        files = [file for file in changed if file.path in paths]
        yield files, routing._replace(roles=roles, fields=fields)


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
        "qa-specialist": _Field("behaviour", _of_kind(changed, "code", "test"), None),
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
    if sensitive := _about(code, _SENSITIVE):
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
