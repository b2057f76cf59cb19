"""Prometheus metrics. No label holds anything that a caller wrote."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from dlos.types import Verdict

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Metrics:
    """One service's metrics."""

    def __init__(self) -> None:
        own = self.registry = CollectorRegistry()
        ProcessCollector(registry=own)
        self.ready = Gauge("dlos_ready", "1 once the model is loaded.", registry=own)
        self.pending = Gauge("dlos_pending_jobs", "Jobs that are running or waiting for a worker.", registry=own)
        self._checks = Counter("dlos_checks", "Logged checks.", ["interface", "decision"], registry=own)
        self._findings = Counter("dlos_findings", "Findings in logged checks.", ["code"], registry=own)
        self._failed = Counter("dlos_failed_checks", "Logged checks whose verdict lists errors.", registry=own)
        self._check_time = Histogram("dlos_check_seconds", "Time to check a reply.", buckets=_SECONDS, registry=own)
        self._requests = Counter("dlos_http_requests", "HTTP requests.", ["route", "status"], registry=own)
        self._request_time = Histogram(
            "dlos_http_request_seconds", "Time to answer, waiting included.", ["route"], buckets=_SECONDS, registry=own
        )

    def checked(self, verdict: Verdict, interface: str) -> None:
        self._checks.labels(interface, verdict.decision).inc()
        self._check_time.observe(verdict.ms / 1000)
        self._failed.inc(bool(verdict.errors))
        for finding in verdict.findings:
            self._findings.labels(finding.code).inc()

    def answered(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).inc()
        self._request_time.labels(route).observe(seconds)
