"""Letting calls in, a few at a time and in order."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from frigid.errors import CancelledError, ServiceError


class QueueFullError(ServiceError):
    pass


class Cancel:
    """A token that also wakes its call if that is waiting for its turn."""

    def __init__(self) -> None:
        self._is_set = False
        self._sleepers: set[threading.Event] = set()

    def set(self) -> None:
        self._is_set = True
        for sleeper in tuple(self._sleepers):
            sleeper.set()

    def is_set(self) -> bool:
        return self._is_set

    def wait_for(self, turn: threading.Event) -> None:
        self._sleepers.add(turn)
        if not self._is_set:
            turn.wait()
        self._sleepers.discard(turn)
        if self._is_set:
            raise CancelledError("the call was cancelled while it waited")


class Lane:
    """Calls of like length. Each lane has its own places, so long calls hold up no short one."""

    def __init__(self, running: int, most: int) -> None:
        self._running, self._most = running, most
        self._lock = threading.Lock()
        self._turns: deque[threading.Event] = deque()  # The first few are running.

    def __len__(self) -> int:
        return len(self._turns)

    @contextmanager
    def turn(self, cancel: Cancel, *, may_refuse: bool = True) -> Iterator[None]:
        mine = threading.Event()
        with self._lock:
            if may_refuse and len(self._turns) >= self._most:
                raise QueueFullError(f"{self._most} such calls are in hand: try again later")
            self._turns.append(mine)
            if len(self._turns) <= self._running:
                mine.set()
        try:
            cancel.wait_for(mine)
            yield
        finally:
            with self._lock:
                self._turns.remove(mine)
                if len(self._turns) >= self._running:
                    self._turns[self._running - 1].set()
