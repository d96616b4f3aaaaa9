"""Reading the project's and the user's configuration."""

import os
from pathlib import Path
from typing import TypeVar

from review_wave import files, limits, records
from review_wave.errors import BadInput
from review_wave.records.settings import ProjectConfig, UserConfig

PROJECT_FILE = ".review-wave.toml"

T = TypeVar("T")


def project_config(data: bytes | None) -> ProjectConfig:
    if data is None:
        return ProjectConfig()
    return from_toml(ProjectConfig, data, f"{PROJECT_FILE} in the base revision")


def user_config() -> UserConfig:
    folder = os.environ.get("XDG_CONFIG_HOME", "")
    home = Path(folder) if os.path.isabs(folder) else Path.home() / ".config"
    path = home / "review-wave" / "config.toml"
    if not path.exists():
        return UserConfig()
    return from_toml(UserConfig, files.read(path, limits.METADATA), str(path))


def from_toml(kind: type[T], data: bytes, where: str) -> T:
    import tomllib

    try:
        table = tomllib.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise BadInput("toml-invalid", f"{where} is not UTF-8 TOML: {error}.") from None
    records.check(kind, table, where)
    # Keys are written with dashes, as the command line's options are.
    return records.build(kind, {key.replace("-", "_"): value for key, value in table.items()})
