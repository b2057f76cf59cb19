"""What the commands that read labelled cases share."""

from pathlib import Path

from dlos.errors import ConfigError, InputError


def case_files(paths: list[Path]) -> list[Path]:
    """The files, with each folder's in its place. One that is missing is an error now, not after hours of checks."""
    from dlos.rows import is_pipe

    return [file for path in paths for file in ([path] if is_pipe(path) or path.is_file() else _files_in(path))]


def _files_in(folder: Path) -> list[Path]:
    shown = sorted(folder.glob("[!.]*"))
    if files := [file for file in shown if file.name.lower().endswith((".jsonl", ".jsonl.gz"))]:
        return files
    if any(file.suffix.lower() == ".parquet" for file in shown):
        return [folder]  # the parts of one table
    raise InputError(f"cannot read {folder}: it is a folder without .jsonl or .parquet files")


def parse_share(written: str, option: str) -> float:
    """A number from 0 to 1, which may be written as a percentage."""
    try:
        share = float(written.removesuffix("%")) / (100 if written.endswith("%") else 1)
    except ValueError:
        share = -1
    if not 0 <= share <= 1:
        raise ConfigError(f"{option} takes a share such as 0.05 or 5%, not {written!r}")
    return share
