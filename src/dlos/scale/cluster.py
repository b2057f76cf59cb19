"""The batch on Ray Data.

The driver reads the input and owns its blocks. So workers need not see the file, and Ray can run a dead
worker's block again elsewhere.
"""

import logging
import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any

from dlos.cores import allowed_cores
from dlos.errors import DlosError
from dlos.guard import Guard
from dlos.rows import Line
from dlos.scale.answers import Answer, Emit, answer
from dlos.scale.connect import ClusterError, connected
from dlos.scale.job import Job, Stamp, differences, stamp

# A round is what the driver holds at once. Each starts its workers anew, so it has to keep them busy for long.
_ROUND_BYTES_PER_CORE = 32 << 20
_ROUND_BYTES = 1 << 30
_ROW_OVERHEAD_BYTES = 500
_BLOCKS_PER_CORE = 16
_BLOCK_ROWS = 32
_DEATHS_AT_START = 5


class Worker:
    """An actor: one model, on one thread."""

    def __init__(self, job: Job, expected: Stamp) -> None:
        self._job, self._expected = job, expected

    @cached_property
    def _guard(self) -> Guard:
        guard = self._job.guard(threads=1)
        if different := differences(self._expected, stamp(guard)):
            raise ClusterError(f"it differs from this machine in {different}")
        return guard

    def __call__(self, block: Any) -> Any:
        import pyarrow as pa

        try:
            rows = [answer(self._guard, Line(**line))._asdict() for line in block.to_pylist()]
        except DlosError as error:  # as data, or Ray would wrap it in pages of tracebacks
            rows = [{"failure": str(error)}]
        return pa.Table.from_pylist(rows)


def check_on_ray(guard: Guard, address: str, lines: Iterable[Line], emit: Emit) -> None:
    """Check as `guard` would, with one worker for each of the cluster's CPUs, and emit the answers in order."""
    job, expected, lines = Job(guard.policy), stamp(guard), iter(lines)
    if not (first := next(lines, None)):
        return
    lines = chain([first], lines)
    with connected(address, guard.settings.threads or allowed_cores()):
        import ray

        _configure()
        while True:
            cores = max(1, int(ray.cluster_resources().get("CPU", 0)))
            if not (taken := _take(lines, min(_ROUND_BYTES, cores * _ROUND_BYTES_PER_CORE))):
                return
            for result in _round(taken, cores, job, expected):
                emit(result)


def _configure() -> None:
    from ray.data import DataContext

    context = DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = context.print_on_execution_start = False
    context.max_consecutive_actor_init_deaths = _DEATHS_AT_START
    for handler in logging.getLogger("ray.data").handlers:
        if handler.name == "console":
            handler.setLevel(logging.CRITICAL)


def _take(lines: Iterator[Line], room: int) -> list[dict[str, Any]]:
    taken = []
    while room > 0 and (line := next(lines, None)):
        taken.append(line._asdict())
        room -= len(line.content) + _ROW_OVERHEAD_BYTES
    return taken


def _round(lines: list[dict[str, Any]], cores: int, job: Job, expected: Stamp) -> Iterator[Answer]:
    from ray.data import ActorPoolStrategy, from_items
    from ray.exceptions import RayError

    workers = min(cores, len(lines))
    blocks = max(workers * _BLOCKS_PER_CORE, math.ceil(len(lines) / _BLOCK_ROWS))
    answers: Any = from_items(lines, override_num_blocks=blocks).map_batches(
        Worker,
        fn_constructor_args=(job, expected),
        compute=ActorPoolStrategy(min_size=1, initial_size=workers, max_size=workers),
        batch_size=None,
        batch_format="pyarrow",
        num_cpus=1,
    )
    try:
        for block in answers.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
            for row in block.to_pylist():
                if "failure" in row:
                    raise ClusterError(f"a Ray worker cannot check: {row['failure']}")
                yield Answer(**row)
    except RayError as error:
        cause = getattr(error, "cause", None) or error
        raise ClusterError(f"Ray could not finish the batch: {str(cause).strip().splitlines()[-1]}") from error
