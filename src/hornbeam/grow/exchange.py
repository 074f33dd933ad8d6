"""Passes open nodes from busy threads to idle ones, without leaving the kernels."""

from typing import NamedTuple

import numpy as np

from hornbeam._atomics import changes_soon, compare_and_swap, fetch_and_add
from hornbeam._numba import inlined, step
from hornbeam.arrays import Longs, Records
from hornbeam.splitter.layout import OPEN, Buffers

# The counters: the threads that have nodes together with the nodes on offer, a count of events for
# idle threads to watch, and then the state of each slot.
_N_BUSY, _N_EVENTS, _FIRST_SLOT = range(3)
_EMPTY, _LOCKED, _OFFERED = range(3)
_MOST_COMPARED = 32


class Exchange(NamedTuple):
    slots: Records  # one for each thread; none for a thread that works alone
    counters: Longs
    least_rows: int  # in a node that is worth giving away
    most_rows: int  # in a node that one thread should split while all the others are idle

    @property
    def n_busy(self) -> int:
        return int(self.counters[_N_BUSY])

    @property
    def offered(self) -> Records:
        return self.slots.compress(self.counters[_FIRST_SLOT:] == _OFFERED)


def make_exchange(n_threads: int, least_rows: int, most_rows: int) -> Exchange:
    """With one thread busy."""
    counters = np.zeros(_FIRST_SLOT + n_threads, np.int64)
    counters[_N_BUSY] = min(n_threads, 1)
    return Exchange(np.zeros(n_threads, OPEN), counters, least_rows, most_rows)


ALONE = make_exchange(0, 0, 0)


@inlined
def has_idle_threads(exchange: Exchange) -> bool:
    return bool(exchange.counters[_N_BUSY] < len(exchange.slots))


@inlined
def is_too_large_for_one(exchange: Exchange, buffers: Buffers) -> bool:
    """Of the node that this thread would split next."""
    top = buffers.stack[buffers.used[0].stack - 1]
    return bool(top.end - top.start >= exchange.most_rows and exchange.counters[_N_BUSY] == 1)


@step
def offer_node(exchange: Exchange, buffers: Buffers) -> bool:
    """The second largest, so that the longest chain of splits keeps its cache and histograms."""
    stack, used, counters = buffers.stack, buffers.used[0], exchange.counters
    largest, second, most, next_most = 0, 0, 0, 0
    for index in range(min(used.stack, _MOST_COMPARED)):
        size = stack[index].end - stack[index].start
        if size > most:
            largest, second, most, next_most = index, largest, size, most
        elif size > next_most:
            second, next_most = index, size
    for slot in range(len(exchange.slots) if next_most >= exchange.least_rows else 0):
        if compare_and_swap(counters, _FIRST_SLOT + slot, _EMPTY, _LOCKED):
            used.stack -= 1
            exchange.slots[slot] = stack[second]
            stack[second] = stack[used.stack]
            fetch_and_add(counters, _N_BUSY, 1)
            compare_and_swap(counters, _FIRST_SLOT + slot, _LOCKED, _OFFERED)
            fetch_and_add(counters, _N_EVENTS, 1)
            return True
    return False


@inlined
def become_idle(exchange: Exchange) -> None:
    if len(exchange.slots) and fetch_and_add(exchange.counters, _N_BUSY, -1) == 1:
        fetch_and_add(exchange.counters, _N_EVENTS, 1)


@step
def take_node(exchange: Exchange, buffers: Buffers) -> bool:
    """Onto an empty stack. Gives up when all are idle, or after a short wait."""
    counters = exchange.counters
    while True:
        seen = fetch_and_add(counters, _N_EVENTS, 0)
        for slot in range(len(exchange.slots)):
            if compare_and_swap(counters, _FIRST_SLOT + slot, _OFFERED, _LOCKED):
                buffers.stack[0], buffers.used[0].stack = exchange.slots[slot], 1
                compare_and_swap(counters, _FIRST_SLOT + slot, _LOCKED, _EMPTY)
                return True
        if not (counters[_N_BUSY] and changes_soon(counters, _N_EVENTS, seen)):
            return False
