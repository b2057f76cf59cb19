"""What the commands that read labelled cases share."""

from pathlib import Path

from dlos.errors import ConfigError


def case_files(paths: list[Path]) -> list[Path]:
    """The files, with each folder's `.jsonl` files in its place."""
    return [file for path in paths for file in (sorted(path.glob("*.jsonl")) if path.is_dir() else [path])]


def parse_share(written: str, option: str) -> float:
    """A number from 0 to 1, which may be written as a percentage."""
    try:
        share = float(written.removesuffix("%")) / (100 if written.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise ConfigError(f"{option} takes a share such as 0.05 or 5%, not {written!r}")
    return share
