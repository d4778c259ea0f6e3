"""Slow, plain references for distances on the line, and awkward inputs to try them on."""

from fractions import Fraction

import numpy as np
from scipy import optimize, sparse

from ipmkit import Discrete


def awkward(seed, most=25):
    """Two distributions of unequal size, by turns with ties, weights and heavy tails."""
    rng = np.random.default_rng(seed)

    def side():
        n = rng.integers(1, most)
        points = rng.standard_t(1 + seed % 5, n) * rng.uniform(0.2, 3) + rng.normal()
        points = points.round() if seed % 3 == 0 else points
        return Discrete(points, rng.integers(1, 9, n) if rng.random() < 0.5 else None)

    return side(), side()


def masses(side):
    return np.full(len(side.points), 1 / len(side.points)) if side.weights is None else side.weights


def net_masses(p, q):
    """The distinct points, and p's mass minus q's on each."""
    knots, places = np.unique(np.concatenate((p.points, q.points)), return_inverse=True)
    return knots, np.bincount(places, np.concatenate((masses(p), -masses(q))))


def exact_gap(x, x_weights, y, y_weights):
    """Spacings and CDF gaps in fractions, for whole-number weights."""
    net = {}
    for points, weights, sign in ((x, x_weights, 1), (y, y_weights, -1)):
        for point, weight in zip(points, weights, strict=True):
            share = Fraction(sign * int(weight), int(sum(weights)))
            net[Fraction(point)] = net.get(Fraction(point), 0) + share
    knots = sorted(net)
    return np.diff(knots), np.cumsum([net[knot] for knot in knots])[:-1]


def dudley_program(p, q, norm="sum", scale=1.0, height=None):
    """The judge's scores, height and slope as the unknowns of a linear program."""
    knots, net = net_masses(p, q)
    n = len(knots)
    rises = sparse.eye(n - 1, n, 1) - sparse.eye(n - 1, n)
    room, ones = -np.diff(knots)[:, None] / scale, -np.ones((n, 1))
    budget = np.full((1, 1), 1.0 if norm == "sum" else 0.0)
    rows = sparse.bmat(
        [
            [sparse.eye(n), ones, None],
            [-sparse.eye(n), ones, None],
            [rises, None, room],
            [-rises, None, room],
            [None, budget, budget],
        ]
    )
    solution = optimize.linprog(
        np.append(-net, [0, 0]),
        A_ub=rows,
        b_ub=np.append(np.zeros(4 * n - 2), 1),
        bounds=[(None, None)] * n + [(0, 1) if height is None else (height, height), (0, 1)],
        options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
    )
    return -solution.fun
