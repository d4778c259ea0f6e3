"""Oracles for transport in many dimensions, and a check of a result's proof."""

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

METRICS = ("euclidean", "manhattan", "chebyshev", "angular")


def costs(x, y, metric="euclidean"):
    if metric != "angular":
        return cdist(x, y, "cityblock" if metric == "manhattan" else metric)
    x, y = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (x, y))
    return 2 * np.arctan2(cdist(x, y), cdist(x, -y))


def masses(side):
    count = len(side.points)
    return np.full(count, 1 / count) if side.weights is None else side.weights


def by_pot(p, q, metric="euclidean", cap=np.inf):
    import ot

    matrix = np.minimum(costs(p.points, q.points, metric), cap)
    return ot.emd2(masses(p), masses(q), matrix, numItermax=10**8)


def dudley_by_lp(p, q, norm, scale):
    """The best scores on the pooled points, with their height and slope, from the definition."""
    points = np.concatenate((p.points, q.points))
    count = len(points)
    i, j = np.nonzero(~np.eye(count, dtype=bool))
    scores, height, slope = np.eye(count + 2)[:-2], *np.eye(count + 2)[-2:]
    steep = scores[i] - scores[j] - np.outer(cdist(points, points)[i, j] / scale, slope)
    budgets = [height + slope] if norm == "sum" else [height, slope]
    rows = np.vstack((steep, scores - height, -scores - height, budgets))
    limits = np.append(np.zeros(len(rows) - len(budgets)), np.ones(len(budgets)))
    gains = np.concatenate((masses(p), -masses(q), [0, 0]))
    return -linprog(-gains, rows, limits, bounds=[(None, None)] * count + [(0, 1)] * 2).fun


def check_proof(result, p, q, metric="euclidean", rtol=1e-9):
    """A feasible plan and a feasible judge that meet prove W1 without any other solver."""
    matrix, plan = costs(p.points, q.points, metric), result.plan.toarray()
    lower, upper = result.bounds
    assert lower <= result.value <= upper <= lower * (1 + 1.001 * rtol)
    assert plan.min() >= 0
    np.testing.assert_allclose(plan.sum(axis=1), masses(p), rtol=1e-9, atol=1e-15)
    np.testing.assert_allclose(plan.sum(axis=0), masses(q), rtol=1e-9, atol=1e-15)
    assert (plan * matrix).sum() == pytest.approx(upper, rel=1e-11, abs=0)
    high, low = result.witness(p.points), result.witness(q.points)
    rounding = 1e-13 * (matrix + abs(high)[:, None] + abs(low))
    assert (abs(high[:, None] - low) <= matrix + rounding).all()
    assert masses(p) @ high - masses(q) @ low == pytest.approx(result.value, rel=1e-9, abs=0)
