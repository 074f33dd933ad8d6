"""Compiles kernels with Numba and keeps them in its disk cache.

Numba is given a copy of a kernel and of each step that it reaches. A copy's name ends in a hash of
its code, its constants and its callees' names. That name is the cache's key, since Numba alone
would miss an edit in another file and would confuse closures of one function.
"""

import dis
import hashlib
import inspect
import pkgutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.extending import overload

from hornbeam._linker import KernelCompiler, StepCompiler
from hornbeam.garbage import collector_paused

# Without Numba's runtime a kernel cannot allocate, but it compiles faster and its threads do not
# fight over reference counts.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_KERNEL_OPTIONS = {**_OPTIONS, "nogil": True, "pipeline_class": KernelCompiler}
_SECONDS_TO_START, _SECONDS_PER_BYTE = 0.5, 3.6e-4  # of bytecode
_BLAS = "scipy.linalg.cython_blas"
_LOAD_GLOBAL = dis.opmap["LOAD_GLOBAL"]


def is_disabled() -> bool:
    return bool(numba.config.DISABLE_JIT)


class CompiledKernel:
    """One kernel's machine code, for each list of argument types that it has been called with."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = _copy(function)[0]
        self._stem: Path | None = None
        try:
            self.dispatcher = numba.njit(cache=True, **_KERNEL_OPTIONS)(self._function)
            self._stem = Path(self.dispatcher.stats.cache_path, self._function.__qualname__)
        except RuntimeError:  # No folder for the cache is writable.
            self._pass_cache_by()

    def _pass_cache_by(self) -> None:
        self.dispatcher, self._stem = numba.njit(**_KERNEL_OPTIONS)(self._function), None

    @cached_property
    def expected_seconds(self) -> float:
        """To compile it."""
        reached, waiting = set(), [self._function]
        while waiting:
            reached.add(function := waiting.pop())
            callees = (getattr(value, "py_func", value) for value in function.__globals__.values())
            waiting += {own for own in callees if _is_copy(own)} - reached
        size = sum(len(own.__code__.co_code) for own in reached)
        return _SECONDS_TO_START + _SECONDS_PER_BYTE * size

    @property
    def is_cached(self) -> bool:
        return self._stem is not None

    def accepts(self, arguments: tuple[Any, ...]) -> bool:
        return _types_of(arguments) in self.dispatcher.signatures

    def load(self, arguments: tuple[Any, ...], needs_blas: bool) -> bool:
        """Whether there is sound code for these arguments, in memory or on disk."""
        with suppress(Exception), _hiding_blas(not needs_blas):
            self.dispatcher.compile(_types_of(arguments))
        return self.accepts(arguments)

    def count_miss(self, arguments: tuple[Any, ...]) -> int:
        """Returns how many processes have now missed this code in the cache, if that is known."""
        if self._stem is not None:
            path = self._stem.with_suffix(f".{_digest(_types_of(arguments))}.misses")
            with suppress(OSError), path.open("ab") as tally:
                tally.write(b".")
                return tally.tell()
        return 1

    def compile(self, arguments: tuple[Any, ...]) -> None:
        if self._stem is not None:
            with suppress(OSError):  # The disk is full, or the cache is another user's.
                self._compile_into_cache(self._stem, arguments)
            if self.accepts(arguments):
                return
            self._pass_cache_by()
        self._compile(arguments, lambda: None)

    def _compile_into_cache(self, stem: Path, arguments: tuple[Any, ...]) -> None:
        from filelock import FileLock

        # One lock keeps two processes from doing the same work. The other covers Numba's index of
        # the kernel's files, which they would mix up if they saved at the same moment.
        work = FileLock(stem.with_suffix(f".{_digest(_types_of(arguments))}.lock"))
        index = FileLock(stem.with_suffix(".lock"))
        with work, ExitStack() as saving:
            try:
                self.dispatcher.compile(_types_of(arguments))
            except _CacheMissError:
                pass
            except Exception:  # A damaged file can raise anything.
                for path in stem.parent.glob(f"*.{stem.name}-*"):
                    path.unlink()
            self._compile(arguments, lambda: saving.enter_context(index))

    def _compile(self, arguments: tuple[Any, ...], before_saving: Callable[[], object]) -> None:
        _gate.asked = {self.dispatcher: before_saving}
        try:
            with collector_paused():
                self.dispatcher.compile(_types_of(arguments))
        finally:
            _gate.asked = {}


def _is_copy(value: Any) -> bool:
    return type(value) is FunctionType and value.__module__ == __name__


def _types_of(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(map(numba.typeof, arguments))


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


class _CacheMissError(Exception):
    pass


class _Gate(event.Listener, threading.local):  # type: ignore[misc]
    """Keeps Numba from compiling a kernel unasked, so that it can be told to load one only."""

    def __init__(self) -> None:
        # The kernel that this thread is compiling, and what to call when it has.
        self.asked: dict[Any, Callable[[], object]] = {}

    def on_start(self, started: Any) -> None:
        if not self.asked and started.data["dispatcher"].py_func.__module__ == __name__:
            raise _CacheMissError

    def on_end(self, ended: Any) -> None:
        if before_saving := self.asked.get(ended.data["dispatcher"]):
            before_saving()


_gate = _Gate()
event.register("numba:compile", _gate)


@contextmanager
def _hiding_blas(wanted: bool) -> Iterator[None]:
    if wanted:
        sys.modules.setdefault(_BLAS, None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if wanted and sys.modules.get(_BLAS) is None:
            sys.modules.pop(_BLAS, None)


@contextmanager
def timing_lock() -> Iterator[Callable[[], float]]:
    """Gives a function that returns the seconds spent so far in loading and compiling."""
    timer = event.TimingListener()
    with event.install_listener("numba:compiler_lock", timer):
        yield lambda: timer.duration if timer.done else 0.0


def _for_numba(value: Any) -> tuple[Any, str]:
    """What compiled code uses for a global or captured value, and a text that identifies it."""
    if isinstance(value, ModuleType):
        return value, value.__name__
    if hasattr(value, "compiled_as"):
        source = _source_digest(value.compiled_as.partition(":")[0])
        return pkgutil.resolve_name(value.compiled_as), value.compiled_as + source
    if hasattr(value, "is_inlined"):
        return _copy(inspect.unwrap(value))
    if isinstance(value, np.ndarray):
        return value, f"{value.dtype} {value.tolist()}"
    if callable(value):
        return value, f"{value.__module__}.{value.__name__} {getattr(value, '_fields', '')}"
    return value, repr(value)


@cache
def _source_digest(name: str) -> str:
    module = pkgutil.resolve_name(name)
    return "" if module is np else _digest(inspect.getsource(module))


def _globals_read(code: CodeType) -> Iterator[str]:
    """From the raw bytecode, since `dis` would add a tenth of a second to every process."""
    high = 0
    for operation, low in zip(code.co_code[::2], code.co_code[1::2], strict=True):
        if operation == _LOAD_GLOBAL:
            yield code.co_names[(high | low) >> 1]
        high = (high | low) << 8 if operation == dis.EXTENDED_ARG else 0


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


@cache
def _copy(function: FunctionType) -> tuple[FunctionType, str]:
    is_inlined = vars(function)["is_inlined"]
    facts: list[Any] = [_OPTIONS, is_inlined, function.__module__, function.__defaults__]
    names: dict[str, Any] = {"__name__": __name__}
    for code in _codes(function.__code__):
        facts += [code.co_argcount, code.co_code, code.co_names, code.co_varnames]
        facts += [c for c in code.co_consts if c != function.__doc__ and type(c) is not CodeType]
        for name in dict.fromkeys(_globals_read(code)):
            if name in function.__globals__:
                names[name], fact = _for_numba(function.__globals__[name])
                facts.append(fact)
    captured = [_for_numba(cell.cell_contents) for cell in function.__closure__ or ()]
    facts += [fact for _, fact in captured]
    name = f"{function.__name__}_{_digest(facts)}"
    cells = tuple(CellType(value) for value, _ in captured)
    copy = FunctionType(function.__code__, names, name, function.__defaults__, cells or None)
    copy.__qualname__ = name
    if hasattr(function, "is_pasted"):
        return numba.njit(inline="always")(copy), name
    # Numba's key also holds a pickle of what a kernel captured. As members of this module, steps
    # are pickled by name, which is the same in every process.
    if globals().setdefault(name, copy) is copy:
        options = {**_OPTIONS, "forceinline": is_inlined, "pipeline_class": StepCompiler}
        overload(copy, jit_options=options, strict=False)(lambda *types, **named: copy)
    return globals()[name], name
