"""Kernels: loops in plain Python that Numba compiles.

Importing this module does not import Numba; a kernel's first call does. If the kernel is in the
disk cache, it is loaded. If not, a small job runs it uncompiled, which is quicker than waiting for
the compiler, until that has happened often, or for as long as compiling would have taken.
"""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial, wraps
from importlib import import_module
from threading import RLock, get_ident
from typing import TYPE_CHECKING, Any, TypeVar, cast

if TYPE_CHECKING:
    from hornbeam._compiler import CompiledKernel

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# Once either of these is passed, a process compiles all that it needs.
_MOST_UNCOMPILED_ITEMS = 40_000  # in one array
_MOST_UNCOMPILED_PROCESSES = 3


def step(function: Function) -> Function:
    """Marks a function that only kernels call."""
    vars(function)["is_inlined"] = False
    return function


def inlined(function: Function) -> Function:
    """Marks a step that is compiled into each of its callers, for use in hot loops."""
    vars(function)["is_inlined"] = True
    return function


def viewing(function: Function) -> Function:
    """Marks a short step that returns a view of an array. Numba allows that only if it pastes the
    step into its caller."""
    vars(function)["is_pasted"] = True
    return inlined(function)


def compiled_as(name: str) -> Callable[[Function], Function]:
    """Marks a step for which compiled code calls `name`, given as "module:attribute"."""

    def mark(function: Function) -> Function:
        vars(function)["compiled_as"] = name
        return function

    return mark


def scratch_space(tuple_type: Class) -> Class:
    """Marks a named tuple whose arrays say nothing of the size of a job."""
    _process.scratch_types.add(tuple_type)
    return tuple_type


def extend_numba(module: str) -> None:
    """Names a module that teaches Numba a type of argument, to be imported only along with it."""
    _process.extensions.append(module)


# For an index below 2**32. Its type spares the check for a negative one, which counts in hot loops.
unsigned: Callable[[Any], int] = compiled_as("numpy:uint32")(partial(int))


def kernel(function: Function) -> Function:
    """Marks a function that Python calls, with positional arguments. Compiled, it releases the GIL.

    It cannot allocate, so callers pass in all output and scratch arrays. It may be a closure over
    steps and constants.
    """
    state = _Kernel(function)

    @wraps(inlined(function))
    def call(*arguments: Any) -> Any:
        if _interpreting and get_ident() in _interpreting:  # One kernel is calling another.
            return function(*arguments)
        if (dispatcher := state.dispatcher) is not None:
            try:
                return dispatcher(*arguments)
            except Exception:
                if state.compiled.accepts(arguments):  # The kernel itself has raised.
                    raise
        return state.call_without_code(arguments)

    return cast(Function, call)


@dataclass
class _Process:
    always_compiles: bool = False
    has_compiled: bool = False
    has_interpreted: bool = False
    uncompiled_seconds: float = 0.0
    needs_blas: bool = True
    extensions: list[str] = field(default_factory=list)
    scratch_types: set[type] = field(default_factory=set)


_process = _Process()
_loading = RLock()  # Threads often make the first call of a kernel together.
_interpreting: set[int] = set()  # the threads that are inside an uncompiled kernel


class _Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.dispatcher: Callable[..., Any] | None = None
        self._uncompiled_seconds: float | None = None

    @cached_property
    def compiled(self) -> "CompiledKernel":
        from hornbeam._compiler import CompiledKernel

        return CompiledKernel(self.function)

    def call_without_code(self, arguments: tuple[Any, ...]) -> Any:
        """For arguments whose types have no machine code in this process yet."""
        from hornbeam._compiler import is_disabled

        if is_disabled():
            return self._interpret(arguments)
        with _loading:
            dispatcher = self._code_for(arguments)
        return self._run_uncompiled(arguments) if dispatcher is None else dispatcher(*arguments)

    def _code_for(self, arguments: tuple[Any, ...]) -> Callable[..., Any] | None:
        """Loads or compiles it, unless the job is to run uncompiled."""
        is_small, spent = _is_small(_largest_array(arguments)), self._uncompiled_seconds
        if is_small and spent is not None and spent < self.compiled.expected_seconds:
            return None
        for module in _process.extensions:
            import_module(module)
        if not self.compiled.load(arguments, _process.needs_blas):
            if is_small and spent is None:
                is_small = self.compiled.count_miss(arguments) <= _MOST_UNCOMPILED_PROCESSES
                if is_small:
                    self._uncompiled_seconds = 0.0
                    return None
            _process.always_compiles |= not is_small
            if not _process.has_compiled:
                _process.has_compiled = True
                logging.getLogger("hornbeam").warning(
                    "Hornbeam is compiling for this machine; later runs start sooner."
                )
            self.compiled.compile(arguments)
        self.dispatcher = self.compiled.dispatcher
        return self.dispatcher

    def _run_uncompiled(self, arguments: tuple[Any, ...]) -> Any:
        self.dispatcher, _process.has_interpreted = None, True
        start = time.thread_time()
        result = self._interpret(arguments)
        seconds = time.thread_time() - start
        self._uncompiled_seconds = (self._uncompiled_seconds or 0.0) + seconds
        _process.uncompiled_seconds += seconds
        return result

    def _interpret(self, arguments: tuple[Any, ...]) -> Any:
        from hornbeam._interpreter import interpret

        _interpreting.add(get_ident())
        try:
            return interpret(self.function, arguments)
        finally:
            _interpreting.discard(get_ident())


def _is_small(n_items: int) -> bool:
    return (
        not (_process.always_compiles or os.environ.get("HORNBEAM_ALWAYS_COMPILE") == "1")
        and n_items <= _MOST_UNCOMPILED_ITEMS
    )


def _largest_array(value: Any) -> int:
    if isinstance(value, tuple) and type(value) not in _process.scratch_types:
        return max(map(_largest_array, value), default=0)
    return int(getattr(value, "size", 0))


def expects_to_interpret(n_items: int) -> bool:
    """Whether a job of this size is likely to run uncompiled, as an earlier kernel has."""
    return _process.has_interpreted and _is_small(n_items)


def can_cache() -> bool:
    return _Kernel(step(lambda: None)).compiled.is_cached


def always_compile() -> None:
    """Tells of work that is too long to run uncompiled, though its arrays may be small."""
    _process.always_compiles = True


def load_without_blas() -> None:
    """Spares the command a sixth of its start-up, in which Numba would look for SciPy's BLAS.

    Not for the library, whose users may compile functions of their own that need it.
    """
    _process.needs_blas = False


@contextmanager
def timing_compiler() -> Iterator[Callable[[], float]]:
    """Gives a function that returns the seconds so far that compiled kernels would have saved."""
    from hornbeam._compiler import timing_lock

    before = _process.uncompiled_seconds
    with timing_lock() as compiling:
        yield lambda: compiling() + _process.uncompiled_seconds - before
