"""Measures the time spent compiling kernels, or loading them from the cache."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event


@contextmanager
def timing_compiler() -> Iterator[Callable[[], float]]:
    """Gives a function that returns the seconds so far."""
    timer = event.TimingListener()
    with event.install_listener("numba:compiler_lock", timer):
        yield lambda: timer.duration if timer.done else 0.0
