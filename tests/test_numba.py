"""Compiling and the disk cache, tried in fresh processes on a small package of kernels."""

import os
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hornbeam._interpreter import interpret
from hornbeam._numba import kernel, unsigned
from hornbeam._vectors import load, permuted, store

CONSTANTS = "FACTOR = {}"
CALLEE = """
from constants import FACTOR
from hornbeam._numba import step

@step
def factor():
    return FACTOR
"""
CALLER = """
import sys
import numpy as np
from callee import factor
from hornbeam._numba import inlined, kernel

def make(offset):
    @inlined
    def shifted(x):
        return x + offset

    @kernel
    def scale(values):
        return shifted(values[0] * factor())

    return scale

assert "numba" not in sys.modules
values = np.full(int(sys.argv[1]), 10)
print(*(make(offset)(values) for offset in (0, 1)))
"""
# Calls two kernels until one is compiled, and prints how many are.
BUSY_CALLER = """
import pathlib
import numpy as np
from hornbeam._numba import kernel

@kernel
def slow(values):
    for i in range(100_000):
        values[0] += i

@kernel
def quick(values):
    return values[0]

values, compiled = np.zeros(1), []
for _ in range(500):
    slow(values), quick(values)
    if compiled := list(pathlib.Path(__file__).parent.glob("*/*.nbc")):
        break
print(len(compiled))
"""
# Prints how often a kernel was prepared for four threads, and what they got.
THREADED_CALLER = """
import time
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from hornbeam._compiler import CompiledKernel
from hornbeam._numba import kernel

prepared, prepare = [], CompiledKernel.__init__

def prepare_slowly(*arguments):
    prepared.append(prepare(*arguments))
    time.sleep(0.3)

CompiledKernel.__init__ = prepare_slowly

@kernel
def first(values):
    return values[0]

results = list(ThreadPoolExecutor(4).map(first, np.ones((4, 100_000), int)))
print(len(prepared), sum(results))
"""
SMALL, LARGE = 10, 100_000
NOTICE = "Hornbeam is compiling for this machine; later runs start sooner.\n"


@pytest.fixture
def run(tmp_path):
    (tmp_path / "constants.py").write_text(CONSTANTS.format(2))
    (tmp_path / "callee.py").write_text(CALLEE)
    (tmp_path / "caller.py").write_text(CALLER)
    ours = ("NUMBA_", "HORNBEAM_")
    environment = {k: v for k, v in os.environ.items() if not k.startswith(ours)}

    def run(size, preexec_fn=None, **variables):
        """Returns what was printed, and whether the process compiled."""
        done = subprocess.run(
            [sys.executable, "-B", str(tmp_path / "caller.py"), str(size)],
            env=environment | variables,
            preexec_fn=preexec_fn,
            capture_output=True,
            text=True,
        )
        assert done.stderr in ("", NOTICE)
        return done.stdout.strip(), bool(done.stderr)

    return run


def test_a_later_process_compiles_only_after_an_edit_that_the_kernel_reaches(run, tmp_path):
    assert run(LARGE) == ("20 21", True)
    (tmp_path / "callee.py").write_text("\n\nUNRELATED = 1\n" + CALLEE)
    assert run(LARGE) == ("20 21", False)
    (tmp_path / "constants.py").write_text(CONSTANTS.format(3))
    assert run(LARGE) == ("30 31", True)


def test_small_jobs_run_uncompiled_at_first_and_end_up_compiled(run):
    assert [run(SMALL) for _ in range(4)] == [("20 21", False)] * 3 + [("20 21", True)]
    assert run(LARGE) == ("20 21", False)


def test_a_kernel_is_compiled_once_it_has_run_for_as_long_as_that_takes(run, tmp_path):
    (tmp_path / "caller.py").write_text(BUSY_CALLER)
    assert run(SMALL) == ("1", True)


def test_threads_may_make_a_kernel_s_first_call_together(run, tmp_path):
    (tmp_path / "caller.py").write_text(THREADED_CALLER)
    assert run(LARGE) == ("1 4", True)


def test_processes_that_start_together_leave_a_sound_cache(run):
    with ThreadPoolExecutor() as pool:
        assert {printed for printed, _ in pool.map(run, [LARGE] * 2)} == {"20 21"}
    assert run(LARGE) == ("20 21", False)


def test_a_damaged_cache_is_rebuilt(run, tmp_path):
    run(LARGE)
    (index, _), (_, code) = (sorted(tmp_path.glob(f"*/*.{kind}")) for kind in ("nbi", "nbc"))
    index.write_bytes(index.read_bytes()[:30])
    code.write_bytes(code.read_bytes()[:1000])
    assert run(LARGE) == ("20 21", True)
    assert run(LARGE) == ("20 21", False)


def test_kernels_run_on_a_full_disk(run):
    def forbid_writing():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    assert run(LARGE, forbid_writing) == ("20 21", True)
    assert run(SMALL) == ("20 21", False)


def test_kernels_run_where_no_folder_is_writable(run, tmp_path):
    # A file in a folder's place stops even root.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    assert run(LARGE, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ("20 21", True)


def widen(codes, records, flags, results):
    results[0] = codes[0] * 300 + codes[1:][0] * codes[1]
    results[1] = records[0].depth << 32 | records[0].start
    results[2] = unsigned(codes[0]) - 201 + flags[0] + flags[1]
    records[1] = records[0]
    records[1].start += 1
    codes[0] = codes[0] + 100
    return records[1].weight / 0


def reverse(numbers, lanes):
    store(numbers, 0, permuted(load(numbers, 0, 8), load(lanes, 0, 8)))


def test_both_forms_of_a_vector_permute_alike():
    for run in (kernel(reverse), lambda *arguments: interpret(reverse, arguments)):
        numbers = np.arange(10, 18, dtype=np.uint32)
        run(numbers, np.arange(7, -1, -1, dtype=np.int32))
        assert numbers.tolist() == list(range(17, 9, -1))


def test_uncompiled_arithmetic_is_the_compiled():
    def outcome(run):
        fields = [("depth", "i4"), ("start", "i4"), ("weight", "f8")]
        codes, records = np.array([200, 255], np.uint8), np.array([(3, 5, 1), (0, 0, 0)], fields)
        results = np.zeros(3, np.int64)
        returned = run(codes, records, np.ones(2, np.bool_), results)
        return returned, codes.tolist(), records.tolist(), results.tolist()

    expected = np.inf, [44, 255], [(3, 5, 1), (3, 6, 1)], [125_025, (3 << 32) + 5, 1]
    assert outcome(lambda *arguments: interpret(widen, arguments)) == expected
    assert outcome(kernel(widen)) == expected
