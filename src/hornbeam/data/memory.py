"""Refuses, before any work, a fit that clearly cannot fit in this machine's memory."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from hornbeam.errors import InputError

CLUSTER_ADVICE = (
    "Fit it in pieces on a cluster, even a local one: pass a Dask DataFrame, or run "
    "`hornbeam fit --cluster local`. See docs/clusters.md."
)
# The least that a fit takes for a cell: its sort, then its encoded copy, then what a file is read
# into. Its arrays by row come on top.
SORTED_CELL_BYTES, ENCODED_CELL_BYTES, READ_CELL_BYTES, _ROW_BYTES = 4, 12, 20, 32
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def machine_memory() -> float:
    """In bytes: the machine's or, if less, the container's. Infinite where it cannot be told."""
    limits = [float("inf")]
    with suppress(AttributeError, ValueError, OSError):
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    for path in _CONTAINER_LIMITS:
        with suppress(ValueError, OSError):
            limits.append(int(Path(path).read_text()))
    return min(limit for limit in limits if limit > 0)


def check_memory(n_rows: int, n_columns: int, cell_bytes: int) -> None:
    needed, memory = n_rows * (n_columns * cell_bytes + _ROW_BYTES), machine_memory()
    if needed > memory:
        raise InputError(
            f"A fit on {n_rows:,} rows of {n_columns:,} columns needs at least "
            f"{needed / 1e9:,.1f} GB of memory, and this machine has {memory / 1e9:,.1f} GB. "
            + CLUSTER_ADVICE
        )
