import numpy as np
import pytest

from hornbeam._atomics import changes_soon, compare_and_swap, fetch_and_add
from hornbeam._interpreter import interpret
from hornbeam._numba import kernel
from hornbeam.threads import map_on_threads


def count_twice(counters, times):
    """Once by addition, and once under a lock."""
    for _ in range(times):
        fetch_and_add(counters, 0, 1)
        while not compare_and_swap(counters, 1, 0, 1):
            changes_soon(counters, 1, 1)
        counters[2] += 1
        fetch_and_add(counters, 1, -1)


def answers(counters):
    return (
        fetch_and_add(counters, 1, -3),
        compare_and_swap(counters, 1, 5, 9),
        compare_and_swap(counters, 1, 2, 7),
        changes_soon(counters, 1, 7),
        changes_soon(counters, 1, 2),
    )


def test_threads_lose_no_count():
    counters, count = np.zeros(3, np.int64), kernel(count_twice)
    count(counters, 0)
    map_on_threads(lambda _, __: count(counters, 100_000), range(2), 2)
    assert counters.tolist() == [200_000, 0, 200_000]


@pytest.mark.parametrize("run", [kernel(answers), lambda array: interpret(answers, (array,))])
def test_both_forms_answer_alike(run):
    counters = np.array([0, 5, 0])
    assert run(counters) == (5, False, True, False, True)
    assert counters.tolist() == [0, 7, 0]
