"""The index: one SQLite file that is never changed in place, only replaced."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np

from dlos.errors import ConfigError, unknown_format
from dlos.models.weights import Floats

FORMAT = 1
FILE = "index.sqlite"

SCHEMA = f"""
BEGIN;
PRAGMA user_version = {FORMAT};
CREATE TABLE about (embedder TEXT NOT NULL);
CREATE TABLE files (id INTEGER PRIMARY KEY, path BLOB NOT NULL UNIQUE, name TEXT NOT NULL, digest TEXT NOT NULL);
CREATE TABLE passages (
    id INTEGER PRIMARY KEY, file INTEGER NOT NULL REFERENCES files, place TEXT NOT NULL, title TEXT NOT NULL,
    text TEXT NOT NULL, terms TEXT NOT NULL, digest BLOB NOT NULL
);
CREATE INDEX passages_by_file ON passages (file);
CREATE INDEX passages_by_digest ON passages (digest);
CREATE TABLE vectors (digest BLOB NOT NULL UNIQUE, vector BLOB NOT NULL);

CREATE VIRTUAL TABLE search USING fts5 (
    terms, content = passages, content_rowid = id, tokenize = "ascii tokenchars '.'"
);
CREATE TRIGGER added AFTER INSERT ON passages BEGIN
    INSERT INTO search (rowid, terms) VALUES (new.id, new.terms);
END;
CREATE TRIGGER dropped AFTER DELETE ON passages BEGIN
    INSERT INTO search (search, rowid, terms) VALUES ('delete', old.id, old.terms);
END;
-- The vocabulary counts a term's passages anew at each look, so the counts are kept in a table.
CREATE VIRTUAL TABLE vocabulary USING fts5vocab (search, row);
CREATE TABLE counts (term TEXT PRIMARY KEY, passages INTEGER NOT NULL) WITHOUT ROWID;
"""


def stamp(folder: Path) -> tuple[int, ...]:
    """What changes when the folder's index is replaced."""
    status = _file(folder).stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def open_index(folder: Path) -> sqlite3.Connection:
    """The folder's index, to read, or a `ConfigError` that says why it cannot be."""
    file = _file(folder)
    try:
        database = sqlite3.connect(f"{file.resolve().as_uri()}?immutable=1", uri=True, check_same_thread=False)
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            database.close()
            raise ConfigError(unknown_format(f"the index {file}", version, FORMAT))
        database.execute("SELECT embedder FROM about")
    except sqlite3.Error as error:
        raise ConfigError(f"{file} is damaged or no index; delete it and run dlos index again: {error}") from None
    return database


def check_embedder(folder: Path, name: str) -> None:
    """Refuse an index whose vectors another model made."""
    with closing(open_index(folder)) as database:
        (made_by,) = database.execute("SELECT embedder FROM about").fetchone()
    if made_by != name:
        raise ConfigError(
            f"the index in {folder} was made with the embedder {made_by}, not {name}: "
            "set `embedder` to that one, or index into a new folder"
        )


def packed(vector: Floats) -> bytes:
    """A vector of length 1, in a byte for each dimension. The bytes reach to six times a dimension's usual size."""
    return bytes(np.rint(np.clip(vector * len(vector) ** 0.5 / 6, -1, 1) * 127).astype(np.int8).tobytes())


def _file(folder: Path) -> Path:
    if not (folder / FILE).is_file():
        raise ConfigError(f"no knowledge base in {folder}: build one with dlos index PATH... --kb {folder}")
    return folder / FILE
