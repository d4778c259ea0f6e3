"""Docstrings' examples run as tests, and no test depends on chance."""

import random
import sys

import numpy as np
import pytest


def pytest_ignore_collect(collection_path):
    """Leave modules with neither tests nor examples alone, since some import an extra."""
    if collection_path.suffix == ".py" and not collection_path.name.startswith("test_"):
        return ">>>" not in collection_path.read_text(encoding="utf-8") or None
    return None


@pytest.fixture(autouse=True)
def _fixed_entropy(monkeypatch):
    """What is given no seed draws the same numbers on every run."""
    monkeypatch.setattr(np.random.bit_generator, "randbits", random.Random(0).getrandbits)
    np.random.seed(0)  # noqa: NPY002  (SciPy's `rvs` draws from it)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(0)
