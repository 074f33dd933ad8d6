import numpy as np
import pytest

from hornbeam.splitter import radix
from hornbeam.splitter.layout import MISSING, NEW, SHIFT
from hornbeam.splitter.presort import sort_columns


def awkward_columns(random, n):
    steps = random.integers(0, 5, n) * np.spacing(1.0)
    columns = [
        random.normal(size=n),
        random.integers(-3, 3, n),
        random.normal(size=n).round(1),
        1 + steps,  # These differ only in bits that a key has no room for.
        -1 - steps,
        random.integers(1, n // 2 + 2, n) * (1 + steps),  # as do a few neighbours here
        1.7e15 + random.integers(0, 1000, n),
        random.choice([0.0, -0.0, 5e-324, -5e-324, 1.7976931348623157e308, -1e308], n),
        np.full(n, np.nan),
    ]
    cells = np.column_stack(columns)
    return np.hstack([cells, np.where(random.random(cells.shape) < 0.2, -np.nan, cells)])


LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "strided": lambda cells: np.repeat(cells, 2, axis=0)[::2, ::-1],
    "float32": lambda cells: cells.clip(-1e38, 1e38).astype(np.float32),
}


@pytest.mark.parametrize("n_rows", [1, 2, 9, 64, 700, 20_000])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_entries_are_a_stable_sort_with_changes_marked(n_rows, layout):
    cells = LAYOUTS[layout](awkward_columns(np.random.default_rng(n_rows), n_rows))
    for column, entries in zip(cells.T, sort_columns(cells, 2), strict=True):
        order = np.argsort(column, kind="stable")
        values = column[order]
        is_missing = np.isnan(values)
        is_same = (values[1:] == values[:-1]) | is_missing[:-1]
        assert np.array_equal(entries >> SHIFT, order)
        assert np.array_equal(entries & MISSING > 0, is_missing)
        assert np.array_equal(entries & NEW > 0, np.append(True, ~is_same))


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_columns_may_be_asked_for_in_any_order(dtype, order):
    cells = np.array(np.random.default_rng(0).random((50, 6)), dtype, order=order)
    columns = np.array([3, 5, 0, 2])
    found = sort_columns(cells, 1, columns) >> SHIFT
    np.testing.assert_array_equal(found, cells[:, columns].argsort(axis=0).T)


def test_the_radix_sort_gives_up_only_on_crowded_values(monkeypatch):
    random, stops, sort_by_digits = np.random.default_rng(0), [], radix._sort_by_digits
    normal = random.normal(size=5000)
    crowded = np.where(np.arange(5000) % 10, 1e9 + normal, 0)
    with_gaps = np.where(normal > 1, np.nan, normal)
    cells = np.column_stack([normal, np.exp(3 * normal), crowded, normal.round(1), with_gaps])

    def watched(*arguments):
        stops.append(sort_by_digits(*arguments))
        return stops[-1]

    monkeypatch.setattr(radix, "_sort_by_digits", watched)
    order = sort_columns(cells, 1) >> SHIFT
    np.testing.assert_array_equal(order, cells.argsort(axis=0, kind="stable").T)
    assert stops == [2, 5]
