"""What all routes share: the guard, the audit log, a bounded pool of workers, and metrics."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from typing import Annotated, TypeVar

from fastapi import Depends, Request

from dlos.audit import AuditLog, new_check_id
from dlos.case import parse_case
from dlos.cores import allowed_cores
from dlos.guard import Guard
from dlos.models.engine import Engine
from dlos.server.errors import RETRY_LATER, RETRY_SOON, ApiError
from dlos.server.metrics import Metrics
from dlos.settings import Settings
from dlos.store import with_database
from dlos.trace import Trace

Result = TypeVar("Result")

_WARM_UP = {"output": "Your 2 parcels left on May 3. 您的两个包裹已于5月3日寄出。", "context": {"facts": ["两个包裹"]}}


class Service:
    """One for each app. A route gets it by declaring a parameter `service: Served`."""

    def __init__(self, settings: Settings, guard: Guard | None = None) -> None:
        self.settings = with_database(settings)
        self.guard = guard or Guard(self.settings)
        self.audit = AuditLog(self.guard if self.guard.settings == self.settings else self.settings)
        self.cores = settings.threads or allowed_cores()
        # Twice the cores, so that none idles while a worker waits for the disk or a remote source.
        self.workers = settings.workers or 2 * self.cores
        self.loaded: Future[Engine] = Future()
        """Done once the model is ready, or has failed to load."""
        self._pool = ThreadPoolExecutor(self.workers, "dlos-worker")
        self._pending: set[object] = set()
        self.metrics = Metrics()
        self.metrics.ready.set_function(lambda: self.ready)
        self.metrics.pending.set_function(lambda: len(self._pending))

    @property
    def ready(self) -> bool:
        return self.loaded.done() and not self.loaded.exception()

    def start(self) -> None:
        """Load the model in the background."""
        threading.Thread(target=self._load, name="dlos-load", daemon=True).start()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self.audit.database.close()

    def require_ready(self) -> None:
        if not self.ready:
            raise ApiError(503, "not_ready", "the model is not loaded yet: try again shortly", RETRY_LATER)

    def admit(self) -> None:
        """Raise 503 while the model loads, and 429 while the queue is full."""
        self.require_ready()
        if len(self._pending) >= self.workers + self.settings.max_queue:
            raise ApiError(429, "overloaded", "too many checks are waiting: try again shortly", RETRY_SOON)

    async def run(self, work: Callable[[], Result], *, admitted: bool = False) -> Result:
        """Do blocking work on a worker. If the caller is cancelled, work that has not begun is dropped.

        A request with several steps calls `admit` once and then passes `admitted`, so that it is not refused half-way.
        """
        if not admitted:
            self.admit()
        self._pending.add(ticket := object())
        job = self._pool.submit(self._sharing_cores, work)
        job.add_done_callback(lambda _: self._pending.remove(ticket))
        return await asyncio.wrap_future(job)

    def record(self, traces: Sequence[Trace], *, interface: str, check_id: str | None = None) -> list[str]:
        """Log a reply's check and then its repair attempts, and count the reply. It blocks, so call it within `run`."""
        check_id = check_id or new_check_id()
        ids = self.audit.record_many(traces, interface=interface, check_id=check_id, parent_id=check_id)
        self.metrics.checked(traces[0].verdict, interface)
        return ids

    def _sharing_cores(self, work: Callable[[], Result]) -> Result:
        """With a job for every core, each keeps to one, even while the others are outside the model."""
        with self.loaded.result().busy() if len(self._pending) >= max(2, self.cores) else nullcontext():
            return work()

    def _load(self) -> None:
        try:
            self.guard.prepare()
            engine = self.guard.engine
            for mode in (nullcontext(), engine.busy()):  # alone and under load, each of which opens the graph
                with mode:
                    self.guard.read(parse_case(_WARM_UP)).judgements()
            self.loaded.set_result(engine)
        except Exception as error:
            self.loaded.set_exception(error)


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Served = Annotated[Service, Depends(_service)]
