import numpy as np
import pytest

from ipmkit.tables.verdict.measuring.cells import label_cells, pooled_cells
from ipmkit.tables.verdict.swapping.scores import adjusted_pvalues


def test_adjusted_pvalues_are_those_of_closed_testing():
    scores = np.random.default_rng(0).integers(20, size=(4, 50)).astype(float)
    scores[:, 0] = 19, 8, 17, 17
    subsets = [[i for i in range(4) if mask >> i & 1] for mask in range(1, 16)]
    pvalues = [np.mean(scores[each].max(axis=0) >= scores[each, 0].max()) for each in subsets]
    expected = [
        max(p for p, each in zip(pvalues, subsets, strict=True) if i in each) for i in range(4)
    ]
    assert adjusted_pvalues(scores).tolist() == expected


@pytest.mark.parametrize("rows", [0, 1, 3, 40, 5000])
@pytest.mark.parametrize("decimals", [0, 6])
def test_number_cells_keep_order_and_ignore_the_order_of_rows(rows, decimals):
    rng = np.random.default_rng(rows)
    values = np.append(np.sort(rng.lognormal(size=rows).round(decimals)), [np.nan] * 2)
    cells = pooled_cells(values)
    assert np.bincount(cells.codes).tolist() == cells.totals.tolist()
    assert cells.totals[-1] == 2
    assert (np.diff(cells.codes.astype(int)) >= 0).all()
    order = rng.permutation(len(values))
    assert (pooled_cells(values[order]).codes == cells.codes[order]).all()


def test_very_many_levels_fit_a_bounded_number_of_cells():
    codes = np.append(np.random.default_rng(0).integers(20_000, size=100_000), -1)
    cells = label_cells(codes, np.bincount(codes[:-1]))
    assert len(cells.totals) <= 2049
    assert np.bincount(cells.codes).tolist() == cells.totals.tolist()
    assert cells.totals[-1] == 1
