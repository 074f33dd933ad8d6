import numpy as np
import pytest

from hornbeam.data import survey as surveys
from hornbeam.data.survey import integers_as_cells, survey

LAYOUTS = [np.ascontiguousarray, np.asfortranarray, lambda X: X.repeat(2, axis=0)[::2, ::-1]]


@pytest.fixture(autouse=True)
def shared_early(monkeypatch):
    monkeypatch.setattr(surveys, "_CELLS_TO_SHARE", 100)


@pytest.mark.parametrize("laid_out", LAYOUTS)
@pytest.mark.parametrize("n_rows", [1, 3, 6, 129, 1001])
def test_integers_are_copied_unless_one_could_be_rounded(n_rows, laid_out):
    numbers = laid_out(np.random.default_rng(n_rows).integers(-(2**50), 2**50, (n_rows, 9)))
    np.testing.assert_array_equal(integers_as_cells(numbers, 3), numbers)
    for large in (2**53, -(2**53) - 1, -(2**63)):
        numbers[-1, 4] = large
        assert integers_as_cells(numbers, 3) is None


@pytest.mark.parametrize("laid_out", LAYOUTS)
@pytest.mark.parametrize("row", [0, 127, 500, 1000])
def test_one_odd_cell_is_found_wherever_it_is(row, laid_out):
    numbers = np.arange(1001.0)[:, None] + [0, 0, 0, 0.5, 0.5, 0.5]
    numbers[row] += [0, 0.25, np.nan, 0, np.nan, -np.inf]
    numbers = laid_out(numbers)
    found = survey(numbers, 3)
    np.testing.assert_array_equal(np.sign(found.has_missing), np.isnan(numbers).any(axis=0))
    has_fraction = (numbers > np.floor(numbers)).any(axis=0)
    np.testing.assert_array_equal(np.sign(found.has_fraction), has_fraction)
    is_exact = ~has_fraction | np.isinf(numbers).any(axis=0)
    np.testing.assert_array_equal(np.array(found.low)[is_exact], np.nanmin(numbers, 0)[is_exact])
