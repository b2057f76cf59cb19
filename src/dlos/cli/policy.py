"""`dlos policy`: list, show, compare, export, activate and roll back policy versions."""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dlos.cli.common import Config, Json, Set, complain, print_json
from dlos.cli.logged import Out, Since, make_filter, open_log, open_output

if TYPE_CHECKING:
    from dlos.learn import Learner
    from dlos.learn.reports import Detail

app = typer.Typer(help="Show, compare, export, activate and roll back policy versions.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="VERSION", help="A number, `active` or `default`.")]
Listed = Annotated[int, typer.Option("--changes", min=0, help="How many of the changed verdicts to name.")]


def open_learner(config: Path | None, pairs: list[str] | None) -> "Learner":
    from dlos.learn import Learner

    return Learner(open_log(config, pairs))


def say_who_follows(learner: "Learner") -> None:
    """A policy in the default database does not reach the interfaces that are pointed at none."""
    from dlos.store.location import default_file

    if learner.log.database.file == default_file():
        url = shlex.quote(f"sqlite:///{default_file()}")
        complain(
            "`dlos serve` follows this policy. For `dlos check`, `batch`, `eval` and `Guard`, "
            f"set DLOS_DATABASE_URL={url}"
        )


@app.command("list")
def list_versions(as_json: Json = False, config: Config = None, settings: Set = None) -> None:
    """List the versions, newest first."""
    from dlos.cli.learn_show import show_listing

    listing = open_learner(config, settings).versions.list()
    if as_json:
        print_json(listing.model_dump(mode="json"))
    else:
        show_listing(listing)


@app.command()
def show(version: Name = "active", as_json: Json = False, config: Config = None, settings: Set = None) -> None:
    """Show what a version sets, and the figures that it was accepted for."""
    from dlos.cli.learn_show import show_detail

    detail = open_learner(config, settings).versions.show(version)
    if as_json:
        print_json(detail.model_dump(mode="json"))
    else:
        show_detail(detail)


@app.command()
def compare(
    first: Name,
    second: Annotated[str | None, typer.Argument(metavar="OTHER", help="The version to compare it with.")] = None,
    since: Since = None,
    listed: Listed = 20,
    as_json: Json = False,
    config: Config = None,
    settings: Set = None,
) -> None:
    """Replay two versions on the audit log. Given one, compare the active version with it."""
    from dlos.cli.learn_show import show_comparison

    before, after = ("active", first) if second is None else (first, second)
    comparison = open_learner(config, settings).compare(before, after, make_filter(since), listed=listed)
    if as_json:
        print_json(comparison.model_dump(mode="json"))
    else:
        show_comparison(comparison, before, after)


@app.command()
def export(
    version: Name = "active",
    out: Out = None,
    config: Config = None,
    settings: Set = None,
) -> None:
    """Print a version as a JSON settings file, for --config where there is no database."""
    learner = open_learner(config, settings)
    learned = learner.versions.policy(version).learned
    with open_output(out, learner.log.database) as file:
        print(json.dumps(learned.model_dump(exclude_unset=True), ensure_ascii=False, indent=2), file=file)


@app.command()
def activate(version: Name, as_json: Json = False, config: Config = None, settings: Set = None) -> None:
    """Make a version the active one. Running replicas follow within two seconds."""
    learner = open_learner(config, settings)
    _announce(learner.versions.activate(version), as_json)
    say_who_follows(learner)


@app.command()
def rollback(as_json: Json = False, config: Config = None, settings: Set = None) -> None:
    """Undo the latest activation. Each call goes one further back."""
    _announce(open_learner(config, settings).versions.rollback(), as_json)


def _announce(detail: "Detail", as_json: bool) -> None:
    if as_json:
        print_json(detail.model_dump(mode="json"))
    else:
        print(f"Version {detail.version} is active." if detail.version else "The default policy is active.")
