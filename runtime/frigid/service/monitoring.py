"""Logs as JSON lines, and Prometheus metrics."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

import msgspec

from frigid.errors import InputError, ServiceError
from frigid.service.calls import Observer

_BUCKETS = 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
        }
        return msgspec.json.encode(line | getattr(record, "fields", {})).decode()


@contextmanager
def metrics(host: str, port: int) -> Iterator[tuple[Observer, int]]:
    """Serve them over HTTP until the block ends. Also yields the real port."""
    try:
        import prometheus_client as prometheus
    except ImportError:
        raise InputError(
            '--metrics needs another package: pip install "frigid-ms[metrics]"'
        ) from None
    registry = prometheus.CollectorRegistry()
    prometheus.ProcessCollector(registry=registry)
    seconds = prometheus.Histogram(
        "frigid_call_seconds",
        "Finished calls",
        ["method", "code"],
        registry=registry,
        buckets=_BUCKETS,
    )
    try:
        server, _ = prometheus.start_http_server(port, host.strip("[]"), registry)
    except OSError as error:
        raise ServiceError(f"cannot serve metrics on {host}:{port}: {error.strerror}") from None
    try:
        yield (
            lambda method, code, spent: seconds.labels(method, code).observe(spent),
            server.server_port,
        )
    finally:
        server.shutdown()
        server.server_close()
