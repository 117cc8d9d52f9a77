"""What the server tells Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from ..engine.sequences import ForwardRequest


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("quoth_requests", "Requests that ended", ["route", "status"], registry=registry)
        buckets = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)
        self.seconds = Histogram(
            "quoth_request_seconds", "Time to the last byte", ["route"], registry=registry, buckets=buckets
        )
        self.accepted = Gauge("quoth_requests_accepted", "Requests that are running or waiting", registry=registry)
        self.active = Gauge("quoth_requests_active", "Requests that the model is working on", registry=registry)
        self._passes = Counter("quoth_passes", "Forward passes of the model", registry=registry)
        self._pass_requests = Counter("quoth_pass_requests", "Requests in those passes, added up", registry=registry)
        self._tokens = Counter("quoth_pass_tokens", "Tokens in those passes", registry=registry)

    def count_pass(self, requests: list[ForwardRequest]) -> None:
        self._passes.inc()
        self._pass_requests.inc(len(requests))
        self._tokens.inc(sum(len(request.tokens) for request in requests))
