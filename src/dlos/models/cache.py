"""Keeps built models on disk. A folder in the cache is complete, or it is not there."""

import hashlib
import logging
import os
import shutil
from pathlib import Path

from dlos.errors import ModelError
from dlos.models import hub
from dlos.models.adapter import Adapter
from dlos.models.engine import Engine
from dlos.models.probe import passes_probe

_GRAPH_VERSION = 1
"""Raise this when the graph or the folder changes, so that older builds are not used."""

_log = logging.getLogger("dlos")


def identity(model: str, revision: str | None, adapter: Path | None) -> str:
    """A short hash that changes with the model's or the adapter's weights."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        stats = [(hub.fetch(model) / name).stat() for name in hub.FILES]
        source = repr((folder.resolve(), [(stat.st_size, stat.st_mtime_ns) for stat in stats]))
    else:
        source = f"{model}@{hub.revision_of(model, revision)}"
    digest = hashlib.sha256(source.encode())
    try:
        digest.update(adapter.read_bytes() if adapter else b"")
    except OSError as error:
        raise ModelError(f"cannot read the adapter {adapter}: {error.strerror}") from error
    return digest.hexdigest()[:12]


def load_engine(model: str, revision: str | None, adapter: Path | None, int8: bool, cache: Path, cores: int) -> Engine:
    """The engine, built first if need be. Where int8 gives wrong answers, full precision is used."""
    name = f"{identity(model, revision, adapter)}-{'int8' if int8 else 'fp32'}-v{_GRAPH_VERSION}"
    folder = cache.expanduser() / name
    if not folder.is_dir():
        _build(model, revision, adapter, int8, folder)
    try:
        engine = Engine(folder, cores)
        sound = passes_probe(engine)
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise ModelError(f"the model in {folder} is damaged; delete that folder to build it again: {error}") from error
    if sound:
        engine.mark_spare()
        return engine
    if not int8:
        raise ModelError(f"the model in {folder} gives wrong answers; delete that folder to build it again")
    _log.warning("The int8 model gives wrong answers on this processor; using full precision, which is slower.")
    return load_engine(model, revision, adapter, False, cache, cores)


def _build(model: str, revision: str | None, adapter: Path | None, int8: bool, folder: Path) -> None:
    from filelock import FileLock

    from dlos.models.build import build

    partial = folder.with_suffix(".partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if folder.is_dir():  # another process built it while this one waited
                return
            source = hub.fetch(model, revision)
            _log.info("Building the model in %s. This happens once.", folder)
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            build(source, Adapter.load(adapter) if adapter else None, int8, partial)
            for file in partial.iterdir():
                with file.open("r+b") as written:
                    os.fsync(written.fileno())
            partial.rename(folder)
    except OSError as error:
        raise ModelError(f"cannot build the model in {folder.parent}: {error.strerror or error}") from error
