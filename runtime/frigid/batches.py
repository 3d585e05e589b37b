"""Answering many spectra at once, in order, whatever goes wrong with some."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from frigid.errors import FrigidError, InputError
from frigid.result import Result, Status
from frigid.spectrum import Spectrum, Unreadable, readable

T = TypeVar("T")
U = TypeVar("U")

log = logging.getLogger(__name__)

_AHEAD = 4  # queries read for each worker, so that one slow spectrum leaves none of them idle


def in_order(answer: Callable[[T], U], queries: Iterable[T], workers: int) -> Iterator[U]:
    """Like `map`, in threads, and reading only a little ahead."""
    pool = ThreadPoolExecutor(workers, "frigid-query")
    pending: deque[Future[U]] = deque()
    try:
        try:
            for query in queries:
                pending.append(pool.submit(answer, query))
                while pending and (len(pending) >= _AHEAD * workers or pending[0].done()):
                    yield pending.popleft().result()
        except InputError:  # The file broke off. What was read of it still gets its answers.
            yield from (future.result() for future in pending)
            raise
        yield from (future.result() for future in pending)
    finally:
        pool.shutdown(cancel_futures=True)


def answer_or_explain(answer: Callable[[Spectrum], Result], query: Spectrum | Unreadable) -> Result:
    try:
        return answer(readable(query))
    except InputError as error:
        status, message = Status.REFUSED, str(error)
    except FrigidError:  # A lost server, say, is not this spectrum's fault and would fail them all.
        raise
    except Exception as error:
        log.debug("A spectrum failed", exc_info=True)
        status, message = Status.FAILED, f"internal error, please report it: {error!r}"
    formula, adduct = (getattr(query, name, None) or "" for name in ("formula", "adduct"))
    return Result(query.id, status, message, formula, adduct, retention_time=query.retention_time)
