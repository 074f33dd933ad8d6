"""Keeps large results in files that are written once and mapped on use.

Dask's own spilling reads a result whole and writes it again after every use, which a pass over a
table larger than memory would pay for each partition. A stored result is still an ordinary one: it
travels to other workers by value, and is worked out again if its worker is lost.
"""

import mmap
import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4

import distributed
from dask.sizeof import sizeof
from distributed.protocol import dask_deserialize, dask_serialize, deserialize, serialize

# A worker that uses less than this share of its memory keeps results there.
_CROWDED = 0.35
_WORTH_A_FILE = 1 << 20
_ALIGNMENT = 64


class Keeper(distributed.WorkerPlugin):  # type: ignore[misc]
    """Deletes a result's file when the worker lets go of the result."""

    name, idempotent = "hornbeam-files", True

    def __init__(self) -> None:
        self.paths: dict[Any, str] = {}

    def transition(self, key: Any, start: str, finish: str, **_: Any) -> None:
        if finish in ("released", "forgotten", "error") and key in self.paths:
            with suppress(OSError):
                os.unlink(self.paths.pop(key))


@dataclass(frozen=True)
class Stored:
    path: str
    spans: list[tuple[int, int]]  # of the pickle, and then of each of its arrays
    views: tuple[Callable[[Any], Any], ...] = ()

    def load(self) -> Any:
        with open(self.path, "rb") as file:
            # A private map is writable, so its arrays are of the type that kernels expect.
            mapped = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        pickled, *buffers = (mapped[start:end] for start, end in self.spans)
        value = pickle.loads(pickled, buffers=buffers)
        for view in self.views:
            value = view(value)
        return value


def stored(value: Any) -> Any:
    """For the running task to return: the value, or where memory is short, its file."""
    worker = distributed.get_worker()
    limit, size = worker.memory_manager.memory_limit, sizeof(value)
    # Workers in one process hand each other objects, so they would share one file.
    if not limit or size < _WORTH_A_FILE or worker.address.startswith("inproc"):
        return value
    if worker.monitor.get_process_memory() < _CROWDED * limit:
        return value
    buffers: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(value, 5, buffer_callback=buffers.append)
    path, spans = _claim_path(), []
    with open(path, "wb") as file:
        for piece in (memoryview(pickled), *(buffer.raw() for buffer in buffers)):
            file.write(bytes(-file.tell() % _ALIGNMENT))
            spans.append((file.tell(), file.tell() + file.write(piece)))
    return Stored(path, spans)


def viewed(value: Any, view: Callable[[Any], Any]) -> Any:
    """For the running task to return: `view(value)`, without copying a stored value."""
    if not isinstance(value, Stored):
        return view(value)
    os.link(value.path, path := _claim_path())
    return replace(value, path=path, views=(*value.views, view))


def loaded(value: Any) -> Any:
    return value.load() if isinstance(value, Stored) else value


def _claim_path() -> str:
    worker = distributed.get_worker()
    path = os.path.join(worker.local_directory, f"hornbeam-{uuid4().hex}")
    worker.plugins[Keeper.name].paths[worker.get_current_task()] = path
    return path


def _dumps(value: Stored, context: Any = None) -> Any:
    """Only a message has a context. When Dask spills, the file's name is enough."""
    return serialize(value.load() if context else value, serializers=["pickle"], context=context)


dask_serialize.register(Stored)(_dumps)
dask_deserialize.register(Stored)(deserialize)
