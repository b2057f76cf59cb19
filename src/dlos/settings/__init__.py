"""Settings: arguments first, then `DLOS_*` variables, then a file, then the defaults."""

import logging
import os
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    InitSettingsSource,
    NoDecode,
    SettingsConfigDict,
    SettingsError,
)

from dlos.case import Limits
from dlos.errors import ConfigError, describe, unknown
from dlos.settings.files import read_settings
from dlos.settings.files import read_table as read_table
from dlos.settings.knowledge import KnowledgeSettings
from dlos.settings.policy import PolicySettings, Severity, overlaid
from dlos.settings.policy import Weights as Weights
from dlos.settings.proxy import ProxySettings
from dlos.settings.remote import RemoteSettings
from dlos.settings.repair import RepairSettings
from dlos.settings.server import ServerSettings
from dlos.settings.storage import StorageSettings

DEFAULT_MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"

_CommaList = BeforeValidator(lambda value: value.replace(",", " ").split() if isinstance(value, str) else value)

_log = logging.getLogger("dlos")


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

    model_config = SettingsConfigDict(
        env_prefix="DLOS_",
        env_ignore_empty=True,
        env_nested_delimiter="__",
        env_nested_max_split=1,  # or a variable for a code would replace those for its kinds
        frozen=True,
        hide_input_in_errors=True,
    )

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

    @classmethod
    def settings_customise_sources(  # type: ignore[override]
        cls, settings_cls: type[BaseSettings], init_settings: Any, env_settings: Any, **_: Any
    ) -> tuple[InitSettingsSource]:
        return (InitSettingsSource(settings_cls, _layered(env_settings(), init_settings())),)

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
    from_file = read_settings(Path(config)) if config else {}
    given = {name: value for name, value in given.items() if value is not None}
    for name in (*from_file, *given):
        if name not in Settings.model_fields:
            raise ConfigError(unknown("setting", name, Settings.model_fields))
    _warn_of_misspelt_variables()
    try:
        return Settings(**_layered(from_file, EnvSettingsSource(Settings)(), given))
    except ValidationError as error:
        raise ConfigError(f"bad setting: {describe(error)}") from None
    except SettingsError as error:
        raise ConfigError(f"bad DLOS_ variable, which should hold JSON: {error}") from None


def _layered(*sources: dict[str, Any]) -> dict[str, Any]:
    """Each source beats those before it, in a table key by key."""
    merged: dict[str, Any] = {}
    for source in sources:
        for name, value in source.items():
            lower = merged.get(name)
            if isinstance(value, dict) and isinstance(lower, dict):
                merged[name] = overlaid(lower, value) if name in ("severity", "cutoff") else lower | value
            else:
                merged[name] = value
    return merged


def _warn_of_misspelt_variables() -> None:
    """It is no error, since scripts and Kubernetes have `DLOS_*` variables of their own."""
    known = [f"DLOS_{name.upper()}" for name in (*Settings.model_fields, "config", "debug")]
    for variable in os.environ:
        name = variable.upper().partition("__")[0]
        if name.startswith("DLOS_") and name not in known and (close := get_close_matches(name, known, 1, 0.85)):
            _log.warning("%s is not a setting, and is ignored: did you mean %s?", variable, close[0])
