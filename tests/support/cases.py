"""Reference values and hard inputs, each worked out without ipmkit."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import ipmkit


def _rows(file, keep):
    rows = json.loads(Path(__file__).with_name(file).read_text())
    return [pytest.param(row, id=row["id"]) for row in rows if keep(row)]


def known_values(*quantities, where=lambda row: True):
    """Parameters for the rows of these quantities."""
    return _rows("known-values.json", lambda row: row["quantity"] in quantities and where(row))


def hard_inputs(*calls, where=lambda row: True):
    """Parameters for the hard rows of these calls."""
    return _rows("hard-inputs.json", lambda row: row["call"] in calls and where(row))


def is_named(row):
    """Whether a known value involves a named distribution."""
    return bool({"normal", "mixture", "mvnormal"} & {*row["p"], *row["q"]})


def build(spec):
    """The distribution that a known value's ``p`` or ``q`` describes."""
    match spec:
        case {"sample": points}:
            return np.array(points)
        case {"points": points, "weights": weights}:
            return ipmkit.Discrete(points, weights)
        case {"normal": [mean, sd]}:
            return stats.norm(mean, sd)
        case {"mixture": parts}:
            normals = [stats.Normal(mu=mean, sigma=sd) for _, mean, sd in parts]
            return stats.Mixture(normals, weights=[weight for weight, _, _ in parts])
        case {"normal_midquantiles": [n, mean, sd]}:
            return stats.norm(mean, sd).ppf((np.arange(n) + 0.5) / n)
        case {"mvnormal": {"mean": mean, "cov": cov}}:
            return stats.multivariate_normal(mean, cov)
    raise ValueError(spec)


def known(row, rel=1e-9):
    return pytest.approx(float(row["value"]), rel=rel, abs=row["atol"])


def hard_pair(row):
    """The two inputs of a hard row."""

    def side(name):
        values = np.array(row[name], dtype=row["dtype"])
        if row["options"].get("as") == "probabilities":
            return ipmkit.Discrete(weights=values)
        weights = row["options"].get(f"{name}_weights")
        if weights is None:
            return values
        return ipmkit.Discrete(values, np.array(weights, dtype=row["dtype"]))

    return side("x"), side("y")


def check_hard(row, compute):
    """Assert that ``compute(x, y)`` does what a hard row expects."""
    match row["expect"]:
        case {"error": word}:
            with pytest.raises((ValueError, TypeError), match=word):
                compute(*hard_pair(row))
        case {"value": value, "rtol": rtol, "atol": atol}:
            assert compute(*hard_pair(row)) == pytest.approx(float(value), rel=rtol, abs=atol)
        case {"pvalue": pvalue}:
            assert compute(*hard_pair(row)) == pytest.approx(pvalue, rel=1e-12)
        case _:
            assert np.isfinite(compute(*hard_pair(row)))
