"""`dlos audit`: read, export, delete and replay logged checks."""

import sys
from datetime import UTC, datetime
from enum import StrEnum
from typing import Annotated

import typer

from dlos.cli.common import BAD_INPUT, FLAGGED, Config, Json, Set, complain, print_json
from dlos.cli.logged import TIMES, Out, Since, make_filter, open_log, open_output, parse_time
from dlos.errors import InputError

app = typer.Typer(help="Read, export, delete and replay logged checks.", no_args_is_help=True)


class Format(StrEnum):
    jsonl = "jsonl"
    csv = "csv"
    cases = "cases"


CheckId = Annotated[str, typer.Argument(metavar="CHECK_ID")]
Decision = Annotated[str | None, typer.Option("--decision", metavar="DECISION", help="Only PASS, REWRITE or BLOCK.")]
Code = Annotated[str | None, typer.Option("--code", metavar="CODE", help="Only checks with a finding such as refuted.")]
Reviewed = Annotated[bool | None, typer.Option("--reviewed/--unreviewed", help="Only checks with or without feedback.")]
Conversation = Annotated[str | None, typer.Option(metavar="ID", help="Only this conversation.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Before this time.")]
Policy = Annotated[str | None, typer.Option(metavar="VERSION", help="Only verdicts of this policy.")]


@app.command("list")
def list_checks(
    decision: Decision = None,
    code: Code = None,
    reviewed: Reviewed = None,
    conversation: Conversation = None,
    since: Since = None,
    until: Until = None,
    policy: Policy = None,
    queue: Annotated[bool, typer.Option("--queue", help="The review queue, most informative first.")] = False,
    limit: Annotated[int, typer.Option(help="How many to show.")] = 20,
    cursor: Annotated[str | None, typer.Option(help="Go on from an earlier page.")] = None,
    as_json: Json = False,
    config: Config = None,
    settings: Set = None,
) -> None:
    """List checks, newest first."""
    from dlos.cli.audit_show import show_page

    where = make_filter(since, until, conversation, decision=decision, code=code, reviewed=reviewed, policy=policy)
    log = open_log(config, settings)
    page = (log.queue if queue else log.list)(where, limit=limit, cursor=cursor)
    if as_json:
        print_json(page.model_dump(mode="json"))
    else:
        show_page(page, log.database.name)


@app.command()
def show(check_id: CheckId, as_json: Json = False, config: Config = None, settings: Set = None) -> None:
    """Show one check and its repair attempts. With --json, its context too."""
    from dlos.cli.audit_show import show_entry

    entry = open_log(config, settings).get(check_id)
    if as_json:
        print_json(entry.model_dump(mode="json"))
    else:
        show_entry(entry)


@app.command()
def export(
    form: Annotated[
        Format | None,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="jsonl (the default), csv (the default for a .csv file), or cases: the reviewed checks, labelled.",
        ),
    ] = None,
    out: Out = None,
    decision: Decision = None,
    code: Code = None,
    reviewed: Reviewed = None,
    conversation: Conversation = None,
    since: Since = None,
    until: Until = None,
    policy: Policy = None,
    config: Config = None,
    settings: Set = None,
) -> None:
    """Export checks, oldest first."""
    from dlos.audit.export import WRITERS

    form = form or (Format.csv if out and out.suffix.lower() == ".csv" else Format.jsonl)
    if form is Format.cases and reviewed is None:
        reviewed = True
    where = make_filter(since, until, conversation, decision=decision, code=code, reviewed=reviewed, policy=policy)
    log = open_log(config, settings)
    with open_output(out, log.database) as file:
        count = WRITERS[form](log.entries(where), file)
    print(f"Exported {_checks(count)}.", file=sys.stderr)
    if form is Format.cases and (left_out := log.overview(where).total.reviewed - count) > 0:
        complain(f"left out {_checks(left_out)} stored without text")


@app.command()
def delete(
    check_ids: Annotated[list[str], typer.Argument(metavar="CHECK_ID...")], config: Config = None, settings: Set = None
) -> None:
    """Delete checks for good, with their feedback and repair attempts."""
    print(f"Deleted {_checks(open_log(config, settings).delete(*check_ids))}.")


@app.command()
def prune(
    older_than: Annotated[str, typer.Option(metavar="TIME", help=f"Delete what is older than {TIMES}.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count them.")] = False,
    config: Config = None,
    settings: Set = None,
) -> None:
    """Delete old checks for good, with their feedback."""
    from dlos.audit import Filter

    before = parse_time(older_than)
    if before > datetime.now(UTC):
        raise InputError(f"{older_than} is in the future; to delete every check, use --older-than 0s")
    log = open_log(config, settings)
    if dry_run:
        print(f"Would delete {_checks(log.overview(Filter(until=before)).total.checks)}.")
    else:
        print(f"Deleted {_checks(log.prune(before))}.")


@app.command()
def replay(check_id: CheckId, as_json: Json = False, config: Config = None, settings: Set = None) -> None:
    """Check a logged input again, under today's policy and model. Exits 1 if the decision changes, 2 on errors."""
    from dlos.audit.replay import replay
    from dlos.cli.audit_show import show_replay
    from dlos.guard import Guard

    log = open_log(config, settings)
    entry = log.get(check_id)
    verdict = replay(entry, Guard(log.settings))
    changed = verdict.decision != entry.decision
    if as_json:
        print_json({"check_id": entry.check_id, "changed": changed, "logged": entry.verdict, "now": verdict.to_dict()})
    else:
        show_replay(entry, verdict)
    raise typer.Exit(BAD_INPUT if verdict.errors else FLAGGED if changed else 0)


def _checks(count: int) -> str:
    return f"{count:,} check{'s' * (count != 1)}"
