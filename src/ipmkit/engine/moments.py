"""What HSIC and its gradient need of two kernel matrices, K (index 0) and L (index 1)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ipmkit.runtime.types import Floats


class Blend(NamedTuple):
    """A value's derivative in one matrix: shares of K and of L, less two rows' levels."""

    shares: Floats
    levels: Floats
    diagonal: Floats | None
    """For the unbiased value, what the diagonal would hold; it counts as 0."""


@dataclass(frozen=True, eq=False)
class Moments:
    count: int
    products: Floats
    """At ``[i, j]`` with i ≤ j, the sum over all entries of one matrix times the other."""
    row_sums: Floats
    diagonals: Floats
    """As ``row_sums``, one row for each matrix. A single column of zeros stands for many."""

    def hsic(self, unbiased: bool) -> Floats:
        """For each pair of matrices, tr(KHLH) / n², or the U-statistic without the diagonals."""
        n, total, rows = self.count, self.products, self.row_sums
        if unbiased:
            total, rows = total - _inner(self.diagonals), rows - self.diagonals
        sums = rows.sum(axis=1)
        others, pairs, quadruples = (n - 2, n - 1, n - 3) if unbiased else (n, n, n)
        centred: Floats = total + (sums[:, None] * sums / pairs - 2 * _inner(rows)) / others
        return centred / (n * quadruples)

    def blend(self, side: int, unbiased: bool, aligned: bool, factor: float) -> Blend:
        """For ``factor`` times HSIC, or if ``aligned`` times CKA, in the matrix of ``side``."""
        n, shares = self.count, np.zeros(2)
        shares[1 - side] = factor / (n * (n - 3) if unbiased else n * n)
        if aligned:
            hsic = self.hsic(unbiased)
            shares /= math.sqrt(hsic[0, 0]) * math.sqrt(hsic[1, 1])
            shares[side] = -shares[1 - side] * hsic[0, 1] / hsic[side, side]
        rows = shares @ self.row_sums
        if not unbiased:
            return Blend(shares, (rows - rows.sum() / (2 * n)) / n, None)
        diagonal = shares @ self.diagonals
        rows = rows - diagonal
        levels = (rows - rows.sum() / (2 * (n - 1))) / (n - 2)
        return Blend(shares, levels, diagonal - 2 * levels)


def _inner(rows: Floats) -> Floats:
    products: Floats = np.einsum("ik,jk->ij", rows, rows)  # BLAS would round by its threads
    return products
