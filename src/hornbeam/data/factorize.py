"""Codes a column of few distinct texts straight from Arrow's buffers.

On a table of text this is most of a fit's work. Arrow's own hashing is built for any number of
values, and takes over twice as long for a few.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hornbeam._numba import kernel, unsigned

_MOST_VALUES, _SLOT_BITS, _FIRST_ROWS = 256, 11, 1024
# Keep the first 0 to 8 bytes of a word.
_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
_NO_SLOTS = np.full(1 << _SLOT_BITS, -1, np.int16)
_ALL_VALID = np.empty(0, np.uint8)


def factorize(chunks: Any) -> tuple[NDArray[np.int16], list[str]] | None:
    """The codes and texts of a chunked Arrow array of strings, or None if the texts are many."""
    # Most columns of many texts show that in their first rows, before the rest is copied.
    if len(chunks) > 16 * _FIRST_ROWS and not factorize(chunks[:_FIRST_ROWS]):
        return None
    if chunks.num_chunks == 1:
        array = chunks.chunk(0)
    else:
        array = chunks.cast("large_string").combine_chunks()
    validity, bounds, letters = array.buffers()
    n_rows, width = len(array), 8 if str(array.type) == "large_string" else 4
    offsets = np.frombuffer(bounds, f"i{width}", n_rows + 1, width * array.offset)
    first, last = int(offsets[0]), int(offsets[-1])
    text = b"".join((memoryview(letters or b"")[first:last], bytes(8)))
    # The eight bytes from each place on, as one number.
    words: NDArray[np.uint64] = np.ndarray(len(text) - 7, "<u8", text, strides=(1,))
    valid = _ALL_VALID
    if array.null_count:
        valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[array.offset :]
    offsets = offsets.astype(np.int64, copy=False)
    offsets.flags.writeable = False  # One type of array, so that the kernel is compiled once.
    codes, slots = np.empty(n_rows, np.int16), _NO_SLOTS.copy()
    ends, spans = np.empty((2, _MOST_VALUES), np.uint64), np.empty((2, _MOST_VALUES), np.int64)
    n_values = _factorize(offsets, words, valid, _MASKS, slots, ends, spans, codes)
    if n_values < 0:
        return None
    return codes, [text[at : at + size].decode() for at, size in spans.T[:n_values].tolist()]


@kernel
def _factorize(
    offsets: NDArray[np.int64],
    words: NDArray[np.uint64],
    valid: NDArray[np.uint8],
    masks: NDArray[np.uint64],
    slots: NDArray[np.int16],
    ends: NDArray[np.uint64],
    spans: NDArray[np.int64],
    codes: NDArray[np.int16],
) -> int:
    """`ends` gets each text's first and last eight bytes, and `spans` its place and size."""
    heads, tails, places, sizes = ends[0], ends[1], spans[0], spans[1]
    n_values, has_nulls, first = 0, len(valid) > 0, offsets[0]
    sizes[0] = -1
    for row in range(len(codes)):
        if has_nulls and not valid[row]:
            codes[row] = -1
            continue
        place, size = offsets[row] - first, offsets[row + 1] - offsets[row]
        mask = masks[unsigned(min(size, 8))]
        head, tail = (
            words[np.uint64(place)] & mask,
            words[np.uint64(place + max(size - 8, 0))] & mask,
        )
        mixed = (head + (tail >> np.uint64(3))) * np.uint64(0x9E3779B97F4A7C15)
        slot = unsigned(mixed >> np.uint64(64 - _SLOT_BITS))
        known = unsigned(max(slots[slot], 0))
        # Most texts are short, and are found at once.
        if (heads[known] == head) & (tails[known] == tail) & (sizes[known] == size) & (size <= 16):
            codes[row] = known
            continue
        while True:
            code = slots[slot]
            if code < 0:
                if n_values == _MOST_VALUES:
                    return -1
                heads[n_values], tails[n_values] = head, tail
                sizes[n_values], places[n_values] = size, place
                slots[slot] = codes[row] = n_values
                n_values += 1
                break
            known = unsigned(code)
            if (heads[known] == head) & (tails[known] == tail) & (sizes[known] == size):
                at = 8
                while at < size - 8 and words[place + at] == words[places[known] + at]:
                    at += 8
                if at >= size - 8:
                    codes[row] = code
                    break
            slot = unsigned((slot + 1) & ((1 << _SLOT_BITS) - 1))
    return n_values
