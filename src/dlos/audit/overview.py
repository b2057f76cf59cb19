"""Figures over time, computed from the checks' tallies."""

import math
from datetime import UTC, datetime, timedelta

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Text, bindparam, cast, func, select

from dlos.audit import tally
from dlos.audit.queries import conditions
from dlos.audit.records import Bucket, Filter, Latency, Overview
from dlos.errors import InputError
from dlos.store.tables import EPOCH, checks
from dlos.types import DECISIONS

MAX_BUCKETS = 1000

_USUAL_BUCKETS = 60
_HOUR, _DAY = 3600, 86_400
_WIDTHS = (60, 300, 900, _HOUR, 3 * _HOUR, 6 * _HOUR, _DAY, 7 * _DAY)
_YEAR = 366 * _DAY


def overview(connection: Connection, where: Filter, bucket_seconds: int | None) -> Overview:
    created = checks.c.created_at
    now = datetime.now(UTC)
    since = where.since or connection.scalar(select(func.min(created))) or now
    # Another replica's clock may be ahead of this one's.
    until = where.until or max(now, connection.scalar(select(func.max(created))) or now) + timedelta(microseconds=1)
    seconds = _width((until - since).total_seconds(), bucket_seconds)
    width = timedelta(seconds=seconds)
    first = since - (since - EPOCH) % width
    starts = [first + at * width for at in range(math.ceil((until - first) / width))]
    # One string a bucket: the drivers would take far longer to make an object of every row.
    query = select(func.aggregate_strings(cast(checks.c.tally, Text), " ")).where(
        *conditions(where.model_copy(update={"since": None, "until": None})),
        created >= bindparam("start"),
        created < bindparam("end"),
    )
    bounds = ({"start": max(start, since), "end": min(start + width, until)} for start in starts)
    parts = [np.fromstring(connection.scalar(query, bound) or "", np.int64, sep=" ") for bound in bounds]
    total = _figures(since, np.concatenate([np.empty(0, np.int64), *parts]))
    return Overview(bucket_seconds=seconds, total=total, buckets=list(map(_figures, starts, parts)))


def _width(span: float, asked: int | None) -> int:
    if asked is None:
        least = span / _USUAL_BUCKETS
        return next((width for width in _WIDTHS if width >= least), math.ceil(least / _WIDTHS[-1]) * _WIDTHS[-1])
    if not 0 < asked <= _YEAR:
        raise InputError(f"a bucket lasts from 1 to {_YEAR:,} seconds")
    if span / asked > MAX_BUCKETS:
        raise InputError(f"that makes more than {MAX_BUCKETS:,} buckets: ask for wider ones or a shorter time")
    return asked


def _figures(start: datetime, tallies: NDArray[np.int64]) -> Bucket:
    kinds, counts = np.unique(tallies & ~tally.TENTHS_OF_MS.mask, return_counts=True)
    got, expected = tally.DECISION.get(kinds), tally.EXPECTED.get(kinds)

    def count(chosen: NDArray[np.bool_]) -> int:
        return int(counts[chosen].sum())

    latency = None
    if len(tallies):
        p50, p95, p99 = np.percentile(tally.TENTHS_OF_MS.get(tallies), [50, 95, 99], method="inverted_cdf") / 10
        latency = Latency(p50=p50, p95=p95, p99=p99)
    numbers = {decision: tally.number(decision) for decision in DECISIONS}
    return Bucket(
        start=start,
        checks=len(tallies),
        decisions={decision: count(got == n) for decision, n in numbers.items()},
        codes={code: count(bits.get(kinds) > 0) for code, bits in tally.CODE.items()},
        failed=count(tally.FAILED.get(kinds) > 0),
        waiting=count((tally.OFFERED.get(kinds) > 0) & (expected == 0)),
        reviewed=count(expected > 0),
        agreed=count(expected == got),
        confusion={
            label: {decision: count((expected == m) & (got == n)) for decision, n in numbers.items()}
            for label, m in numbers.items()
        },
        latency=latency,
    )
