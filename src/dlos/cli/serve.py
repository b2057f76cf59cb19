"""`dlos serve`: the API, the console and the proxy."""

from typing import Annotated

import typer

from dlos.cli.common import Config, Set, make_settings


def serve(
    host: Annotated[
        str | None,
        typer.Option(help="The address to listen on, by default 127.0.0.1. Beyond loopback, set DLOS_API_KEY."),
    ] = None,
    port: Annotated[int | None, typer.Option(help="The port, by default 8000. With 0, any free one.")] = None,
    upstream: Annotated[
        str | None, typer.Option(metavar="URL", help="Guard the model at this base URL, such as http://host/v1.")
    ] = None,
    shadow: Annotated[bool, typer.Option("--shadow", help="Let the proxy log verdicts and change nothing.")] = False,
    config: Config = None,
    settings: Set = None,
) -> None:
    """Serve the HTTP API, the console and the proxy."""
    from dlos.server.listen import listen

    flags = {"host": host, "port": port, "upstream": upstream, "shadow": shadow or None}
    pairs = [f"{name}={value}" for name, value in flags.items() if value is not None]
    loaded = make_settings(config, [*(settings or []), *pairs])
    with listen(loaded) as listener:
        from dlos.server.run import run

        run(loaded, listener)
