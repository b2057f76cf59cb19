"""Reads TOML and JSON files, and makes the paths in a settings file count from that file."""

import logging
import tomllib
from codecs import BOM_UTF8
from pathlib import Path
from typing import Any

from dlos.errors import ConfigError, InputError
from dlos.rows import parse_json

_PATHS = ("cache_dir", "rules", "state_model", "kb", "graph")
_PATHS_OR_NAMES = ("model", "adapter", "embedder")

_log = logging.getLogger("dlos")


def read_table(path: Path) -> dict[str, Any]:
    """The table in a TOML or JSON file, or a `ConfigError` that names the file and the cause."""
    try:
        content = path.expanduser().read_bytes().removeprefix(BOM_UTF8)
        is_json = path.suffix.lower() == ".json" or content.lstrip().startswith(b"{")  # as TOML never does
        table = parse_json(content) if is_json else tomllib.loads(content.decode())
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text: save the file as UTF-8") from None
    except InputError as error:
        raise ConfigError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path}: not valid TOML: {error}") from None
    if not isinstance(table, dict):
        raise ConfigError(f"{path}: expected an object at the top")
    return table


def read_settings(path: Path) -> dict[str, Any]:
    """The settings in a file, not yet validated."""
    table = {name.lower().replace("-", "_"): value for name, value in read_table(path).items()}
    for name, value in table.items():
        try:
            table[name] = _anchored(path.expanduser().parent, name, value) if isinstance(value, str) else value
        except (OSError, RuntimeError, ValueError) as error:
            raise ConfigError(f"{path}: {name} is not a usable path: {getattr(error, 'strerror', error)}") from None
    return table


def _anchored(folder: Path, name: str, value: str) -> str:
    if name in _PATHS or (name in _PATHS_OR_NAMES and (folder / Path(value).expanduser()).exists()):
        return str(folder / Path(value).expanduser())
    return _database_in(folder, value) if name == "database_url" else value


def _database_in(folder: Path, written: str) -> str:
    """The URL with a relative SQLite file in `folder`, unless that would abandon one in the working folder."""
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        url = make_url(written.strip())
    except (ArgumentError, ValueError):
        return written  # opening it says what is wrong
    if url.get_backend_name().lower() != "sqlite" or not url.database or url.database == ":memory:":
        return written
    here = Path(url.database).expanduser()
    beside = folder / here
    if here.is_file() and here.resolve() != beside.resolve():
        _log.warning("Using the database %s, and not %s: give database_url an absolute path", here.absolute(), beside)
        return written
    return url.set(database=str(beside.absolute())).render_as_string()
