"""Makes Ctrl-C stop the command within a second, whatever it is doing.

Python raises KeyboardInterrupt only between bytecodes, and callbacks from the compiler swallow it.
So a thread hears the signal too, and ends a process that has not unwound in time.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from hornbeam.outputs import remove_scratch_folders

_SECONDS_TO_UNWIND = 0.4
_SHOW_CURSOR = b"\x1b[?25h\n"

_interrupted = threading.Event()
_next_interrupt_is_caught = threading.Event()


@contextmanager
def stopping_promptly() -> Iterator[None]:
    hearing, telling = socket.socketpair()
    telling.setblocking(False)
    signal.set_wakeup_fd(telling.detach())
    # The handler only has to exist for the signal to reach the thread.
    signal.signal(signal.SIGTERM, lambda number, frame: None)
    threading.Thread(target=_watch, args=(hearing,), daemon=True).start()
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    sys.unraisablehook = _end_if_swallowed
    try:
        yield
    except BaseException:
        # Libraries turn KeyboardInterrupt into errors of their own.
        if _interrupted.is_set():
            _end(signal.SIGINT)
        raise


def _end_if_swallowed(unraisable: "sys.UnraisableHookArgs") -> None:
    if unraisable.exc_type is KeyboardInterrupt:
        _end(signal.SIGINT)
    sys.__unraisablehook__(unraisable)


def _interrupt(number: int, frame: object) -> None:
    _interrupted.set()
    raise KeyboardInterrupt


@contextmanager
def catching_first_interrupt() -> Iterator[None]:
    """For work that catches KeyboardInterrupt and carries on. A second Ctrl-C still stops it."""
    _next_interrupt_is_caught.set()
    try:
        yield
    finally:
        _next_interrupt_is_caught.clear()


def _watch(hearing: socket.socket) -> None:
    while True:
        number = hearing.recv(1)[0]
        if number == signal.SIGTERM:
            _end(number)
        elif number == signal.SIGINT and _next_interrupt_is_caught.is_set():
            _next_interrupt_is_caught.clear()
        elif number == signal.SIGINT:
            time.sleep(_SECONDS_TO_UNWIND)
            _end(number)


def _end(signal_number: int) -> NoReturn:
    remove_scratch_folders()
    if os.isatty(2):
        os.write(2, _SHOW_CURSOR)  # A progress bar hides it.
    os._exit(128 + signal_number)
