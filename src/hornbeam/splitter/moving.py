"""Moves a split node's rows, bins and entries to its children.

Two children trade only the rows that lie on the wrong side. More children, and those whose rows
must stay in order of target, get theirs in order.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._numba import inlined, step, unsigned
from hornbeam._vectors import (
    Vector,
    above,
    at_least,
    count_bits,
    filled,
    in_whole_vectors,
    load,
    part,
    permuted,
    store,
    where,
)
from hornbeam.arrays import Ints, Record
from hornbeam.splitter.entries import copy
from hornbeam.splitter.layout import MISSING, NEW, SHIFT, Entries, Rows, Scratch

_AT_ONCE = 8
_ALL = (1 << _AT_ONCE) - 1
# For each set of lanes, their numbers in rising order, as hexadecimal digits from the last.
_LANES_OF = np.array(
    [
        sum(lane << 4 * (bits % (1 << lane)).bit_count() for lane in range(8) if bits >> lane & 1)
        for bits in range(_ALL + 1)
    ],
    np.int32,
)
_DIGITS = np.arange(0, 4 * _AT_ONCE, 4, dtype=np.int32)


@inlined
def _marked_lanes(bits: int) -> Vector:
    """Worked out rather than loaded, since only then does LLVM permute in one instruction."""
    return filled(_LANES_OF[unsigned(bits)], _AT_ONCE) >> load(_DIGITS, 0, _AT_ONCE) & _AT_ONCE - 1


@inlined
def _list_strays(branches: Ints, start: int, own_branch: int) -> int:
    count, n_whole = 0, in_whole_vectors(len(branches), _AT_ONCE)
    for first in range(0, n_whole, _AT_ONCE):
        strays = above(load(branches, first, _AT_ONCE), 0) ^ _ALL * own_branch
        store(branches, count, _marked_lanes(strays) + (start + first))
        count += count_bits(strays)
    for i in range(n_whole, len(branches)):
        is_stray, branches[unsigned(count)] = branches[unsigned(i)] ^ own_branch, start + i
        count += is_stray
    return count


@inlined
def list_trades(rows: Rows, node: Record, middle: int) -> None:
    """Overwrites the first branches on each side of `middle` with the positions that must cross."""
    node.n_trades = _list_strays(part(rows.branch, node.start, middle), node.start, 0)
    if node.n_trades:
        _list_strays(part(rows.branch, middle, node.end), middle, 1)


@inlined
def trade(items: NDArray[Any], rows: Rows, node: Record, middle: int) -> None:
    lefts, rights = part(rows.branch, node.start, middle), part(rows.branch, middle, node.end)
    for i in range(node.n_trades if len(items) else 0):
        left, right = unsigned(lefts[i]), unsigned(rights[i])
        items[left], items[right] = items[right], items[left]


@inlined
def trade_rows(rows: Rows, node: Record, middle: int, has_entries: bool) -> None:
    lefts, rights = part(rows.branch, node.start, middle), part(rows.branch, middle, node.end)
    origin, label, value = rows.origin, rows.label, rows.value
    for i in range(node.n_trades):
        left, right = unsigned(lefts[i]), unsigned(rights[i])
        origin[left], origin[right] = origin[right], origin[left]
        if len(label):
            label[left], label[right] = label[right], label[left]
        else:
            value[left], value[right] = value[right], value[left]
    trade(rows.weight, rows, node, middle)
    if has_entries:
        destinations, start = part(rows.destination, node.start, node.end), node.start
        for i in range(len(destinations)):
            destinations[i] = (start + i) << SHIFT
        trade(rows.destination, rows, node, middle)


@step
def move_in_order(items: NDArray[Any], rows: Rows, node: Record, spill: NDArray[Any]) -> None:
    if len(items):
        own, start = part(items, node.start, node.end), node.start
        for i in range(len(own)):
            spill[unsigned((rows.destination[unsigned(start + i)] >> SHIFT) - start)] = own[i]
        copy(part(spill, 0, len(own)), own)


@step
def move_rows_in_order(rows: Rows, node: Record, child_start: Ints, scratch: Scratch) -> None:
    copy(child_start[: node.n_children], scratch.cursor)
    for position in range(node.start, node.end):
        branch = unsigned(rows.branch[position])
        rows.destination[position] = scratch.cursor[branch] << SHIFT
        scratch.cursor[branch] += 1
    move_in_order(rows.origin, rows, node, scratch.spill)
    move_in_order(rows.label, rows, node, scratch.spill)
    move_in_order(rows.value, rows, node, scratch.spilt_values)
    move_in_order(rows.weight, rows, node, scratch.spilt_values)


@step
def part_in_two(entries: Entries, destination: Entries, middle: int, spill: Entries) -> None:
    """An entry is also NEW if any was since the last that went to its side. Among the bits of
    eight entries, an addition carries that through each run of the other side."""
    for i in range(len(entries)):
        spill[i] = destination[entries[i] >> SHIFT] | entries[i] & (MISSING | NEW)
    n_left, n_right, owed_left, owed_right = 0, 0, 0, 0
    n_whole = in_whole_vectors(len(entries), _AT_ONCE)
    for first in range(0, n_whole, _AT_ONCE):
        moved = load(spill, first, _AT_ONCE)
        right, new = at_least(moved, middle), above(moved & NEW, 0)
        left = right ^ _ALL
        to_left, to_right = right + (new & right) + owed_left, left + (new & left) + owed_right
        owed_left, owed_right = to_left >> _AT_ONCE, to_right >> _AT_ONCE
        moved = where(to_left & left | to_right & right, moved | NEW, moved)
        store(entries, n_left, permuted(moved, _marked_lanes(left)))
        store(spill, n_right, permuted(moved, _marked_lanes(right)))
        n_left, n_right = n_left + count_bits(left), n_right + count_bits(right)
    for entry in part(spill, n_whole, len(entries)):
        is_right = int(entry >= middle)
        entries[unsigned(n_left)], spill[unsigned(n_right)] = entry | owed_left, entry | owed_right
        owed_left = (owed_left | entry) & is_right
        owed_right = (owed_right | entry) & (1 - is_right)
        n_left, n_right = n_left + 1 - is_right, n_right + is_right
    copy(part(spill, 0, n_right), part(entries, n_left, len(entries)))


@step
def part_in_many(entries: Entries, rows: Rows, child_start: Ints, scratch: Scratch) -> None:
    for branch in range(len(child_start)):
        scratch.cursor[branch] = child_start[branch] - child_start[0]
        scratch.last_run[branch] = -1
    run = 0
    for entry in entries:
        run += entry & NEW
        branch = unsigned(rows.branch[entry >> SHIFT])
        flags = (entry & MISSING) | (scratch.last_run[branch] != run)
        scratch.spill[unsigned(scratch.cursor[branch])] = rows.destination[entry >> SHIFT] | flags
        scratch.cursor[branch] += 1
        scratch.last_run[branch] = run
    copy(scratch.spill[: len(entries)], entries)
