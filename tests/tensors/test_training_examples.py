"""The two training examples learn what they say."""

import runpy
from pathlib import Path

import pytest
import torch

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(autouse=True)
def seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def test_the_generator_finds_the_ring():
    points = runpy.run_path(EXAMPLES / "generator.py")["fit"]()(2000)
    assert ((points.norm(dim=1) - 2).abs() < 0.4).float().mean() > 0.85
    assert torch.atan2(*points.T).histc(8, -torch.pi, torch.pi).min() > 150


def test_alignment_carries_the_classifier_to_the_target():
    accuracy = runpy.run_path(EXAMPLES / "domain_alignment.py")["target_accuracy"]
    assert accuracy(0.0) < 0.6 and accuracy(3.0) > 0.85
