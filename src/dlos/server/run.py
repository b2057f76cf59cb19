"""Runs the app until it is told to stop, or its model fails to load."""

import gc
import logging
import signal
import socket

import uvicorn

from dlos.server.app import create_app
from dlos.server.listen import url_of
from dlos.server.service import Service
from dlos.settings import Settings

_IDLE_SECONDS = 75  # longer than load balancers keep a connection, so that they never reuse a closed one

_log = logging.getLogger("dlos")


def run(settings: Settings, listener: socket.socket) -> None:
    """Serve on a listening socket. SIGTERM and Ctrl-C let the requests in flight finish."""
    url = url_of(listener)
    _log.info("Listening on %s, and loading the model", url)
    app = create_app(settings)
    service: Service = app.state.service
    config = uvicorn.Config(
        app, ws="none", log_level="warning", access_log=False, server_header=False, timeout_keep_alive=_IDLE_SECONDS
    )
    server = uvicorn.Server(config)

    def stop(*_: object) -> None:
        server.should_exit = True

    def loaded(_: object) -> None:
        if not service.ready:
            stop()
            return
        gc.freeze()  # what is loaded by now stays, so collections need not pause every thread to look at it
        _log.info("Ready. Console: %s/  API docs: %s/docs  Audit log: %s", url, url, service.audit.database.name)

    service.loaded.add_done_callback(loaded)
    for number in (signal.SIGINT, signal.SIGTERM):  # uvicorn raises them again when it is done
        signal.signal(number, stop)
    server.run([listener])
    if service.loaded.done():
        service.loaded.result()
