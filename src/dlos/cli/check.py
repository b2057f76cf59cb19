"""`dlos check`: one reply."""

from pathlib import Path
from typing import Annotated

import typer

from dlos.cli.common import BAD_INPUT, FLAGGED, Config, Json, Set, make_guard, print_json


def check(
    text: Annotated[str | None, typer.Argument(help="The reply itself. Without it, or with -, standard input.")] = None,
    context: Annotated[Path | None, typer.Option(metavar="FILE", help="The context, in JSON.")] = None,
    doc: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A document: text, CSV, PDF or DOCX. May repeat.")
    ] = None,
    fact: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="A fact or rule. May repeat.")] = None,
    repair: Annotated[bool, typer.Option("--repair", help="Also give the text to release.")] = False,
    as_json: Json = False,
    config: Config = None,
    settings: Set = None,
) -> None:
    """Check one reply. Exits 0 for PASS, 1 for REWRITE or BLOCK, and 2 for bad input or errors."""
    from dlos.cli.documents import read_context, read_document, read_reply

    guard = make_guard(config, settings)
    limit = guard.settings.max_case_bytes
    output = read_reply(limit) if text is None or text == "-" else text
    given = read_context(context, limit) if context else {}
    documents = [read_document(path, limit) for path in doc or []]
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
