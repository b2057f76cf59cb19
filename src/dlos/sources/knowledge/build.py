"""Builds or updates an index. The work goes into a copy, which replaces the index once it is whole."""

import hashlib
import os
import shutil
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from dlos.case import whole_characters
from dlos.cores import allowed_cores
from dlos.errors import ConfigError, DlosError, InputError
from dlos.models.embedder import embedder_name, load_embedder
from dlos.settings import Settings
from dlos.sources.base import titled
from dlos.sources.knowledge.index import FILE, SCHEMA, check_embedder, packed
from dlos.sources.knowledge.passages import Block, passages
from dlos.sources.knowledge.readers import EDITION, READERS, check_size
from dlos.sources.words import search_terms

Progress = Callable[[str, int, int], None]
"""Is told the stage, how much of it is done, and its size."""

_BATCH = 128
_ROWS_NAMED = 10


@dataclass(slots=True)
class Outcome:
    """What an update did, in files, and how many passages the index now has."""

    indexed: int = 0
    unchanged: int = 0
    dropped: int = 0
    passages: int = 0
    ignored: list[Path] = field(default_factory=list)
    """Files in the folders that are of no known kind."""
    problems: list[str] = field(default_factory=list)
    """Each file or row that could not be read, with the cause."""


def update_index(paths: Sequence[Path], settings: Settings, progress: Progress = lambda *_: None) -> Outcome:
    """Index new and changed files under `paths` into `settings.kb`, and drop the files that no longer exist."""
    if settings.kb is None:
        raise ConfigError("name the knowledge base's folder with --kb DIR or DLOS_KB")
    folder = settings.kb.expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f"{FILE}.lock", timeout=0):
            return _replace_index(folder, paths, settings, progress)
    except Timeout:
        raise ConfigError(f"another dlos index is writing to {folder}") from None
    except (OSError, sqlite3.Error) as error:
        raise ConfigError(f"cannot write the index in {folder}: {getattr(error, 'strerror', None) or error}") from error


def _replace_index(folder: Path, paths: Sequence[Path], settings: Settings, progress: Progress) -> Outcome:
    index, draft, name = folder / FILE, folder / f"{FILE}.partial", embedder_name(settings.embedder)
    draft.unlink(missing_ok=True)
    try:
        if existed := index.exists():
            check_embedder(folder, name)
            shutil.copy(index, draft)
        with closing(sqlite3.connect(draft)) as database:
            database.executescript("PRAGMA journal_mode = OFF; PRAGMA secure_delete = ON;")
            if not existed:
                database.executescript(SCHEMA)
                database.execute("INSERT INTO about VALUES (?)", [name])
            outcome = _Update(database, settings, progress).run(paths)
            database.commit()  # this also syncs the file to the disk
            changed = database.total_changes
        if not (existed or outcome.passages):
            raise InputError("\n".join(["found no text to index", *outcome.problems]))
        if changed:
            draft.replace(index)
        return outcome
    finally:
        draft.unlink(missing_ok=True)


class _Update:
    def __init__(self, database: sqlite3.Connection, settings: Settings, progress: Progress) -> None:
        self.database, self.settings, self.progress = database, settings, progress
        self.outcome = Outcome()
        rows = database.execute("SELECT path, id, name, digest FROM files")
        self.known = {Path(os.fsdecode(path)): rest for path, *rest in rows}

    def run(self, paths: Sequence[Path]) -> Outcome:
        files = {file.resolve(): (file, name) for path in paths for file, name in self.files_in(path.expanduser())}
        for path, (number, _, _) in self.known.items():
            if _is_gone(path):
                self.drop(number)
                self.outcome.dropped += 1
        for done, (path, (file, name)) in enumerate(files.items(), 1):
            self.add(path, file, whole_characters(name))
            self.progress("Reading files", done, len(files))
        if self.database.total_changes:
            self.embed()
            self.tidy()
        (self.outcome.passages,) = self.database.execute("SELECT count(*) FROM passages").fetchone()
        return self.outcome

    def files_in(self, path: Path) -> Iterator[tuple[Path, str]]:
        """Each file with its name in citations, which tells nothing of the folders above `path`."""
        if not path.is_dir():
            if path.exists() or not any(known.is_relative_to(path.resolve()) for known in self.known):
                yield path, path.name
            return
        for root, folders, names in os.walk(path, onerror=lambda error: self.complain(Path(error.filename), error)):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for file in (Path(root, name) for name in sorted(names) if not name.startswith((".", "~$", FILE))):
                if file.suffix.lower() in READERS:
                    yield file, (path.resolve().name / file.relative_to(path)).as_posix()
                else:
                    self.outcome.ignored.append(file)

    def add(self, path: Path, file: Path, name: str) -> None:
        number, old_name, old_digest = self.known.get(path, (None, "", ""))
        try:
            digest = _digest(file)
            parts = [] if digest == old_digest else list(READERS[file.suffix.lower()](file))
        except Exception as error:  # the readers' libraries share no base class of errors
            self.complain(file, error)
            return
        if digest == old_digest:
            self.outcome.unchanged += 1
            if name != old_name:
                self.database.execute("UPDATE files SET name = ? WHERE id = ?", [name, number])
            return
        blocks = [part for part in parts if isinstance(part, Block)]
        bad_rows = [part for part in parts if isinstance(part, InputError)]
        for bad_row in bad_rows[:_ROWS_NAMED]:
            self.complain(file, bad_row)
        if len(bad_rows) > _ROWS_NAMED:
            self.complain(file, InputError(f"{len(bad_rows) - _ROWS_NAMED:,} more rows"))
        if blocks or not bad_rows:
            self.drop(number)
            self.insert(path, name, "" if bad_rows else digest, blocks)  # the next run names bad rows again

    def insert(self, path: Path, name: str, digest: str, blocks: Sequence[Block]) -> None:
        row = [os.fsencode(path), name, digest]
        number = self.database.execute("INSERT INTO files (path, name, digest) VALUES (?, ?, ?)", row).lastrowid
        read = ((passage, titled(passage.title, passage.text)) for passage in passages(blocks))
        self.database.executemany(
            "INSERT INTO passages (file, place, title, text, terms, digest) VALUES (?, ?, ?, ?, ?, ?)",
            (
                (number, p.place, p.title, p.text, " ".join(search_terms(text)), hashlib.sha256(text.encode()).digest())
                for p, text in read
            ),
        )
        self.outcome.indexed += 1

    def drop(self, number: int | None) -> None:
        if number is not None:
            self.database.execute("DELETE FROM passages WHERE file = ?", [number])
            self.database.execute("DELETE FROM files WHERE id = ?", [number])

    def embed(self) -> None:
        """Vectors are kept by their text, so an edited or moved file costs only its new passages."""
        new = self.database.execute(
            "SELECT digest, title, text FROM passages WHERE digest NOT IN (SELECT digest FROM vectors) GROUP BY digest"
        ).fetchall()
        if not new:
            return
        embedder = load_embedder(self.settings.embedder)
        with ThreadPoolExecutor(self.settings.threads or allowed_cores(), "dlos-index") as pool:
            for start in range(0, len(new), _BATCH):
                batch = new[start : start + _BATCH]
                rows = pool.map(lambda row: (row[0], packed(embedder.embed(titled(*row[1:])))), batch)
                self.database.executemany("INSERT INTO vectors VALUES (?, ?)", rows)
                self.progress("Embedding passages", start + len(batch), len(new))

    def tidy(self) -> None:
        self.database.execute("DELETE FROM vectors WHERE digest NOT IN (SELECT digest FROM passages)")
        self.database.execute("INSERT INTO search (search) VALUES ('optimize')")
        self.database.execute("DELETE FROM counts")
        self.database.execute("INSERT INTO counts SELECT term, doc FROM vocabulary")

    def complain(self, file: Path, error: Exception) -> None:
        cause = error if isinstance(error, DlosError) else getattr(error, "strerror", None)
        self.outcome.problems.append(f"{file}: {cause or f'damaged or locked ({type(error).__name__}: {error})'}")


def _digest(file: Path) -> str:
    check_size(file.stat().st_size)
    if not file.is_file() or file.suffix.lower() not in READERS:
        raise InputError(f"expected a file that ends in {', '.join(READERS)}")
    with file.open("rb") as content:
        return f"{EDITION}:{hashlib.file_digest(content, 'sha256').hexdigest()}"


def _is_gone(path: Path) -> bool:
    try:
        return not path.is_file()
    except OSError:  # in a folder that may not be read, the file may still be there
        return False
