"""Where the database is."""

import os
from importlib.util import find_spec
from pathlib import Path

from pydantic import SecretStr
from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from dlos.errors import ConfigError, missing_extra
from dlos.settings import Settings

_FORMS = "sqlite:///relative/file.db, sqlite:////absolute/file.db or postgresql://user:password@host/database"


def default_file() -> Path:
    """The SQLite file in the user's data folder."""
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share").expanduser().absolute() / "dlos" / "dlos.db"


def with_database(settings: Settings) -> Settings:
    """The settings, with `database_url` pointing at the default file unless it is set.

    `dlos serve`, `audit`, `learn` and `policy` start with this, so that their `Guard` follows the active policy.
    """
    if settings.database_url:
        return settings
    return settings.model_copy(update={"database_url": SecretStr(locate(settings).render_as_string())})


def locate(settings: Settings) -> URL:
    """The database's URL with its driver, or a `ConfigError` that does not repeat it."""
    if not settings.database_url:
        return URL.create("sqlite", database=str(default_file()))
    try:
        url = make_url(settings.database_url.get_secret_value().strip())
    except (ArgumentError, ValueError):
        raise ConfigError(f"database_url is not a URL: expected {_FORMS}") from None
    kind = url.drivername.partition("+")[0].lower()
    if kind == "sqlite":
        if url.host or url.username or url.query or url.database in (None, "", ":memory:"):
            raise ConfigError(f"database_url must name a file, without options: expected {_FORMS}")
        return URL.create("sqlite", database=str(Path(url.database or "").expanduser().absolute()))
    if kind not in ("postgres", "postgresql"):
        raise ConfigError(f"database_url is neither SQLite nor PostgreSQL: expected {_FORMS}")
    if "@" in f"{url.host}{url.database}":  # the end of the password, which errors would quote as the host
        raise ConfigError("database_url has a second '@': write one in a password as %40")
    if not find_spec("psycopg"):
        raise missing_extra("PostgreSQL", "postgres")
    return url.set(drivername="postgresql+psycopg")
