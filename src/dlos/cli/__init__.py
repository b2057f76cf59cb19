"""The `dlos` command. Commands import what they need when they run, so that `--help` is quick."""

import logging
import os
import sys

import typer

from dlos.cli import audit, batch, check, evaluate, index, learn, models, policy, serve
from dlos.cli.common import BAD_INPUT, complain
from dlos.errors import DlosError

app = typer.Typer(
    help="Check an LLM reply's facts, logic and conversation state, in Chinese and English.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(check.check)
app.command()(batch.batch)
app.command("eval")(evaluate.evaluate)
app.command()(models.prepare)
app.command()(index.index)
app.command()(serve.serve)
app.add_typer(audit.app, name="audit")
app.command()(learn.learn)
app.add_typer(policy.app, name="policy")
app.command()(models.train)


def main() -> None:
    """Run the command line. An error ends it with a message and status 2, never with a traceback."""
    log = logging.getLogger("dlos")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.DEBUG if os.environ.get("DLOS_DEBUG") else logging.INFO)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app()
    except DlosError as error:
        complain(str(error))
        sys.exit(BAD_INPUT)
    except Exception as error:
        log.debug("Unexpected error", exc_info=True)
        complain(f"{type(error).__name__}: {error} (set DLOS_DEBUG=1 to see where)")
        sys.exit(BAD_INPUT)
