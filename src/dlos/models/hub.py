"""Finds a model's files, in a folder or on the Hugging Face hub."""

from pathlib import Path

from dlos.errors import ModelError
from dlos.settings import DEFAULT_MODEL

DEFAULT_REVISION = "b5113eb38ab63efdd7f280f8c144ea8b13f978ce"
FILES = ("config.json", "tokenizer.json", "model.safetensors")


def revision_of(model: str, revision: str | None) -> str:
    """The revision to fetch: the one given, or the pinned one for the default model."""
    return revision or (DEFAULT_REVISION if model == DEFAULT_MODEL else "main")


def fetch(model: str, revision: str | None = None) -> Path:
    """The folder with the model's files. They are downloaded, with a progress bar, only if missing."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        if missing := [name for name in FILES if not (folder / name).is_file()]:
            raise ModelError(f"the model folder {model} lacks {', '.join(missing)}")
        return folder
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

    revision = revision_of(model, revision)
    # Left on, the client tells the hub about the program that runs it.
    telemetry_was_off, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        for name in FILES:
            cached = try_to_load_from_cache(model, name, revision=revision)
            file = cached if isinstance(cached, str) else hf_hub_download(model, name, revision=revision)
    except Exception as error:  # the hub's client raises errors of several libraries
        cause = str(error).strip().split("\n")[0]
        raise ModelError(f"{model} is not a folder, and could not be downloaded: {cause}") from error
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = telemetry_was_off
    return Path(file).parent
