"""The `dlos` command. Commands import what they need when they run, so that `--help` is quick."""

import logging
import os
import sys
from typing import Annotated

import typer

from dlos.cli import audit, batch, check, evaluate, index, learn, models, policy, serve
from dlos.cli.common import BAD_INPUT, complain
from dlos.errors import DlosError

app = typer.Typer(
    help="Check an LLM reply's facts, logic and conversation state, in Chinese and English.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 120},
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


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"dlos {version('dlos')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    pass


def main() -> None:
    """Run the command line. An error ends it with a message and status 2, never with a traceback."""
    log = logging.getLogger("dlos")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.DEBUG if os.environ.get("DLOS_DEBUG") else logging.INFO)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        # By lines, so that a failure to write is met below, and not as Python exits.
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    try:
        app()
    except SystemExit as stop:
        # Typer and rich answer a closed pipe with status 1, which would say that a reply was flagged.
        sys.exit(BAD_INPUT if isinstance(stop.__context__, BrokenPipeError) else stop.code)
    except DlosError as error:
        complain(str(error))
    except OSError as error:
        log.debug("Unexpected error", exc_info=True)
        complain(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
        sys.stdout = None  # if it is what failed, Python would try it again as it exits
    except Exception as error:
        log.debug("Unexpected error", exc_info=True)
        complain(f"{type(error).__name__}: {error} (set DLOS_DEBUG=1 to see where)")
    sys.exit(BAD_INPUT)
