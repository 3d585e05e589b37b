"""The threads that run the networks."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")


class Workers:
    """At most `count` parts run at once, whoever asks for them."""

    def __init__(self, count: int) -> None:
        self._pool = ThreadPoolExecutor(count, "frigid-network")
        self._places = threading.BoundedSemaphore(count)

    def map(self, run: Callable[[T], U], parts: Sequence[T]) -> list[U]:
        def in_turn(part: T) -> U:
            with self._places:
                return run(part)

        # Handing over one small part costs more than it could gain.
        return list((map if len(parts) == 1 else self._pool.map)(in_turn, parts))

    def close(self) -> None:
        self._pool.shutdown()
