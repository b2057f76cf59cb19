"""`dlos check`: one reply."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from dlos.cli.common import BAD_INPUT, FLAGGED, Config, Json, Set, make_guard, print_json
from dlos.errors import InputError


def check(
    text: Annotated[str | None, typer.Argument(help="The reply. Without it, standard input is read.")] = None,
    context: Annotated[Path | None, typer.Option(metavar="FILE", help="The context, in JSON.")] = None,
    doc: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="A document, in text. May repeat.")] = None,
    fact: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="A fact or rule. May repeat.")] = None,
    repair: Annotated[bool, typer.Option("--repair", help="Also give the text to release.")] = False,
    as_json: Json = False,
    config: Config = None,
    settings: Set = None,
) -> None:
    """Check one reply. Exits 0 for PASS, 1 for REWRITE or BLOCK, and 2 for bad input or errors."""
    guard = make_guard(config, settings)
    limit = guard.settings.max_case_bytes
    if text is None and sys.stdin.isatty():
        raise InputError("give the reply as an argument, or pipe it in")
    output = _text(sys.stdin.buffer.read(limit + 1), "the reply", limit) if text is None else text
    given = _context(context, limit) if context else {}
    documents = [{"text": _text(_read(path, limit), path, limit), "source": str(path)} for path in doc or []]
    for key, extra in (("documents", documents), ("facts", fact)):
        if extra:
            own = given.get(key) or []
            given[key] = [*(own if isinstance(own, list) else [own]), *extra]
    repaired = guard.repair(output, given) if repair else None
    verdict = repaired.verdict if repaired else guard.check(output, given)
    if as_json:
        print_json((repaired or verdict).to_dict())
    else:
        from dlos.cli.show import show_repair, show_verdict

        show_verdict(output, verdict)
        if repaired:
            show_repair(repaired)
    failed = verdict.errors or (repaired and repaired.errors)
    raise typer.Exit(BAD_INPUT if failed else FLAGGED if verdict.decision != "PASS" else 0)


def _read(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _text(content: bytes, name: Path | str, limit: int) -> str:
    if len(content) > limit:
        raise InputError(f"{name} is larger than the limit of {limit:,} bytes")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text: save it as UTF-8") from None


def _context(path: Path, limit: int) -> dict[str, Any]:
    from dlos.rows import parse_json

    text = _text(_read(path, limit), path, limit)
    try:
        data = parse_json(text.encode())
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if not isinstance(data, dict):
        raise InputError(f"{path}: expected an object with keys such as 'history' and 'documents'")
    return data
