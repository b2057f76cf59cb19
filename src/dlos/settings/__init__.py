"""Settings: arguments first, then `DLOS_*` variables, then a file, then the defaults."""

import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict, SettingsError

from dlos.case import Limits
from dlos.errors import ConfigError, InputError, describe, unknown
from dlos.rows import parse_json
from dlos.settings.knowledge import KnowledgeSettings
from dlos.settings.policy import PolicySettings, Severity
from dlos.settings.policy import Weights as Weights
from dlos.settings.proxy import ProxySettings
from dlos.settings.remote import RemoteSettings
from dlos.settings.repair import RepairSettings
from dlos.settings.server import ServerSettings
from dlos.settings.storage import StorageSettings

DEFAULT_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"

_CommaList = BeforeValidator(lambda value: value.replace(",", " ").split() if isinstance(value, str) else value)
_PATHS = ("cache_dir", "rules", "state_model", "kb", "graph")
_PATHS_OR_NAMES = ("model", "adapter", "embedder")


def _default_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "dlos"


class Settings(
    BaseSettings,
    PolicySettings,
    KnowledgeSettings,
    RemoteSettings,
    StorageSettings,
    ServerSettings,
    RepairSettings,
    ProxySettings,
):
    """Everything that can be set. `docs/settings.md` describes those below."""

    model_config = SettingsConfigDict(env_prefix="DLOS_", env_ignore_empty=True, env_nested_delimiter="__", frozen=True)

    model: str = DEFAULT_MODEL
    revision: str | None = None
    adapter: str | None = None
    precision: Literal["int8", "fp32"] = "int8"
    threads: Annotated[int, Field(ge=1, le=1024)] | None = None
    cache_dir: Path = Field(default_factory=_default_cache)

    checks: Annotated[list[str] | None, NoDecode, _CommaList] = None
    rules: Path | None = None
    state_model: Path | None = None

    on_error: Severity = "REWRITE"

    max_output_chars: Annotated[int, Field(gt=0)] = Limits().output_chars
    max_case_bytes: Annotated[int, Field(gt=0)] = Limits().case_bytes
    max_nesting: Annotated[int, Field(gt=0, le=256)] = Limits().nesting

    @property
    def limits(self) -> Limits:
        return Limits(self.max_output_chars, self.max_case_bytes, self.max_nesting)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.rewrite_from > self.block_from:
            raise ValueError(f"rewrite_from ({self.rewrite_from}) is above block_from ({self.block_from})")
        if self.checks == []:
            raise ValueError("checks is empty, so every reply would pass unread")
        return self


def load_settings(config: str | Path | None = None, **given: Any) -> Settings:
    """Settings from all sources, or a `ConfigError`. `config` defaults to `DLOS_CONFIG`."""
    config = config or os.environ.get("DLOS_CONFIG")
    from_file = _from_file(Path(config)) if config else {}
    given = {name: value for name, value in given.items() if value is not None}
    for name in (*from_file, *given):
        if name not in Settings.model_fields:
            raise ConfigError(unknown("setting", name, Settings.model_fields))
    try:
        merged = from_file
        for source in (EnvSettingsSource(Settings)(), given):
            for name, value in source.items():
                both_tables = isinstance(value, dict) and isinstance(merged.get(name), dict)
                merged[name] = merged[name] | value if both_tables else value
        return Settings(**merged)
    except ValidationError as error:
        raise ConfigError(f"bad setting: {describe(error)}") from None
    except SettingsError as error:
        raise ConfigError(f"bad DLOS_ variable, which should hold JSON: {error}") from None


def read_table(path: Path) -> dict[str, Any]:
    """The table in a TOML or JSON file, or a `ConfigError` that names the file and the cause."""
    try:
        content = path.expanduser().read_bytes()
        table = parse_json(content) if path.suffix.lower() == ".json" else tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text: save the file as UTF-8") from None
    except (InputError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(f"{path}: {error}") from None
    if not isinstance(table, dict):
        raise ConfigError(f"{path}: expected an object at the top")
    return table


def _from_file(path: Path) -> dict[str, Any]:
    table = {name.lower().replace("-", "_"): value for name, value in read_table(path).items()}
    for name in (*_PATHS, *_PATHS_OR_NAMES):  # a path in a file counts from that file
        if isinstance(table.get(name), str):
            beside = path.expanduser().parent / Path(table[name]).expanduser()
            if name in _PATHS or beside.exists():
                table[name] = str(beside)
    return table
