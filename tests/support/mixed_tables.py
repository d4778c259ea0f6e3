"""Synthetic pairs of tables, shared with the study of verdicts."""

import numpy as np

from benchmarks.studies.table_verdicts import SCENARIOS, mixed


def pair(rows=300, seed=0):
    """Two tables from one population."""
    rng = np.random.default_rng(seed)
    return mixed(rng, rows), mixed(rng, rows)


def scenario(name, seed=0):
    return SCENARIOS[name][0](np.random.default_rng(seed))
