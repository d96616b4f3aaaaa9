"""What the project and the user have set: their configuration, and the cleared false alarms."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from review_wave import files, hosts, limits, records
from review_wave.errors import BadInput
from review_wave.git.objects import Trees
from review_wave.git.repository import PROJECT_FILE
from review_wave.records.settings import ProjectConfig, UserConfig

T = TypeVar("T", bound=records.Record)


def project_config(trees: Trees) -> ProjectConfig:
    """Read it from the base revision, so that a change cannot set the rules of its review."""
    if (data := trees.read("old", [PROJECT_FILE]).get(PROJECT_FILE)) is None:
        return ProjectConfig()
    return from_toml(ProjectConfig, data, f"{PROJECT_FILE} in the base revision")


def user_config() -> UserConfig:
    if not (path := _user_file()).exists():
        return UserConfig()
    return parse_user_config(files.read(path, limits.METADATA), str(path))


def parse_user_config(data: bytes, where: str) -> UserConfig:
    table = _toml(data, where)
    names = [name for host in hosts.HOSTS.values() for name in host.tables if name in table]
    given = {name: table.pop(name) for name in names}
    if "tables" in table or table.get("host", hosts.DEFAULT) not in hosts.choices():
        problem = f"host must be one of {', '.join(map(repr, hosts.choices()))}"
        problem = "there is no key 'tables'" if "tables" in table else problem
        raise BadInput("user-config-invalid", f"{where}: {problem}.")
    return records.convert(UserConfig, table | {"tables": given}, where)


def config_files(trees: Trees) -> list[str]:
    """The configuration files that apply to a review: the project's, then the user's."""
    user = _user_file()
    return [*trees.read("old", [PROJECT_FILE]), *([str(user)] if user.exists() else [])]


def _user_file() -> Path:
    return files.user_folder("XDG_CONFIG_HOME", ".config") / "config.toml"


def from_toml(kind: type[T], data: bytes, where: str) -> T:
    return records.convert(kind, _toml(data, where), where)


def _toml(data: bytes, where: str) -> dict[str, Any]:
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise BadInput("toml-invalid", f"{where} is not UTF-8 TOML: {error}.") from None


def cleared_secrets(common_dir: Path) -> frozenset[str]:
    folder = _cleared(common_dir)
    return frozenset(os.listdir(folder) if folder.is_dir() else ())


def clear_secret(common_dir: Path, fingerprint: str) -> Path:
    if not re.fullmatch(r"[0-9a-f]{4,64}", fingerprint):
        message = f"{fingerprint[:4]!r}... is not a fingerprint."
        raise BadInput("bad-fingerprint", message, "Copy it from the report's masked secrets.")
    files.write(path := _cleared(common_dir) / fingerprint)
    return path


def _cleared(common_dir: Path) -> Path:
    return common_dir / "review-wave" / "cleared-secrets"
