"""Tells a search when to stop: at its time limit, or at Ctrl-C."""

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hornbeam.kernels.search.compile_time import timing_compiler


class Clock:
    """The time that the first search on a machine spends compiling is not counted."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds = math.inf if seconds is None else seconds
        self._start = time.monotonic()
        self._compiling: Callable[[], float] = float
        self.has_stopped = False

    def share_used(self) -> float:
        return (time.monotonic() - self._start - self._compiling()) / self._seconds

    def is_up(self) -> bool:
        self.has_stopped = self.has_stopped or self.share_used() >= 1
        return self.has_stopped

    def stop(self) -> None:
        self.has_stopped = True

    @contextmanager
    def running(self, catches_interrupt: bool) -> Iterator[None]:
        """If asked, the first Ctrl-C only stops the clock. A program's own handler stays."""
        usual = signal.default_int_handler
        catches_interrupt &= threading.current_thread() is threading.main_thread()
        catches_interrupt &= signal.getsignal(signal.SIGINT) is usual

        def on_interrupt(*_: object) -> None:
            self.stop()
            signal.signal(signal.SIGINT, usual)

        if catches_interrupt:
            signal.signal(signal.SIGINT, on_interrupt)
        try:
            with timing_compiler() as self._compiling:
                yield
        finally:
            if catches_interrupt:
                signal.signal(signal.SIGINT, usual)
