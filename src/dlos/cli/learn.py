"""`dlos learn`: propose a policy from feedback, and activate it if it passes the gate."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dlos.cli.common import FLAGGED, Config, Json, Set, complain, each_row, print_json
from dlos.cli.labelled import case_files, parse_share
from dlos.cli.logged import Since, make_filter
from dlos.cli.policy import Listed, open_learner, say_who_follows
from dlos.errors import ConfigError, InputError

if TYPE_CHECKING:
    from dlos.learn import Lesson
    from dlos.settings import Settings


def learn(
    cases: Annotated[
        list[Path] | None,
        typer.Argument(help="Files of labelled cases, or folders of them. By default, the audit log."),
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Activate the proposal if it passes the gate.")] = False,
    save: Annotated[bool, typer.Option("--save", help="Store it if it passes, to be activated later.")] = False,
    budget: Annotated[
        str | None,
        typer.Option(metavar="SHARE", help="The most good replies that it may block, such as 0.02 or 2%."),
    ] = None,
    tables_only: Annotated[
        bool, typer.Option("--tables-only", help="Learn only the state tables, which need no feedback.")
    ] = False,
    since: Since = None,
    note: Annotated[str, typer.Option(help="A note to keep with the version.")] = "",
    listed: Listed = 20,
    as_json: Json = False,
    config: Config = None,
    settings: Set = None,
) -> None:
    """Propose a policy from reviewers' feedback or labelled cases. Exits 1 if the gate refuses it."""
    from dlos.cli.learn_show import show_proposal

    if cases and since:
        raise ConfigError("--since chooses from the audit log, so it does not go with files of cases")
    limit, where = None if budget is None else parse_share(budget, "--budget"), make_filter(since)
    learner = open_learner(config, settings)
    source = _checked(cases, learner.log.settings) if cases else where
    proposal = learner.propose(source, budget=limit, tables_only=tables_only, listed=listed)
    if proposal.accepted and (apply or save):
        proposal = learner.versions.keep(proposal, note=note, activate=apply)
    if as_json:
        print_json(proposal.model_dump(mode="json"))
    else:
        show_proposal(proposal, "the cases" if cases else learner.log.database.name)
    if proposal.applied:
        say_who_follows(learner)
    for reason in proposal.reasons:
        complain(reason)
    raise typer.Exit(0 if proposal.accepted else FLAGGED)


def _checked(paths: list[Path], settings: "Settings") -> Iterator["Lesson"]:
    """Check each case once. A bad row ends the run, so that no policy is fitted to part of a file."""
    from dlos.guard import Guard
    from dlos.labelled import parse_labelled
    from dlos.learn import Lesson

    guard = Guard(settings)

    def lesson(data: Any) -> Lesson:
        labelled = parse_labelled(data, settings.limits)
        return Lesson.checked("", guard.trace(labelled.case), labelled.expected)

    for path in case_files(paths):
        for row, result in each_row(guard, path, lesson):
            if isinstance(result, str):
                raise InputError(f"{path}, line {row.line}: {result}")
            yield result._replace(id=f"{path}:{row.line}" if row.id is None else str(row.id))
