"""Loads the verifier that the settings ask for."""

from pathlib import Path

from dlos.cores import allowed_cores
from dlos.models.adapter import Adapter
from dlos.models.cache import load_engine
from dlos.models.engine import Engine
from dlos.models.entailment import Entailment
from dlos.models.tagger import Tagger
from dlos.models.verifier import Verifier
from dlos.settings import DEFAULT_MODEL, Settings

SHIPPED = Path(__file__).parent / "adapters"


def adapter_file(settings: Settings) -> Path | None:
    """The adapter to merge. The shipped ones fit only the default model."""
    name = settings.adapter or ("full" if settings.model == DEFAULT_MODEL else "none")
    if name == "none":
        return None
    return SHIPPED / f"{name}.safetensors" if name in ("full", "small") else Path(name).expanduser()


def engine_for(settings: Settings) -> Engine:
    """The engine with the settings' model and adapter."""
    int8, cores = settings.precision == "int8", settings.threads or allowed_cores()
    return load_engine(settings.model, settings.revision, adapter_file(settings), int8, settings.cache_dir, cores)


def load_verifier(settings: Settings) -> tuple[Verifier, str]:
    """The verifier, downloaded and built first if need be, and its version."""
    adapter, engine = adapter_file(settings), engine_for(settings)
    version = f"{adapter.stem if adapter else 'nli'}-{engine.folder.name}"
    return Tagger(engine, Adapter.load(adapter).calibration) if adapter else Entailment(engine), version
