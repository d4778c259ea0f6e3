"""The matrix of one distance between many samples."""

from collections.abc import Callable, Iterable, Mapping
from itertools import combinations, permutations, product
from typing import Any

import numpy as np

from ipmkit.distances.registry import DISTANCES, by_name, checked_name, name_of, unbound
from ipmkit.measures.inputs import as_measures
from ipmkit.measures.lazy import refuse_lazy
from ipmkit.measures.numbers import is_frame
from ipmkit.runtime.threads import in_order, thread_count
from ipmkit.runtime.types import Distribution, Floats

SYMMETRIC = {*DISTANCES, "jensen_shannon", "hellinger"}
ON_NUMBERS = {*DISTANCES} - {"total_variation"}


def pairwise(
    distance: str | Callable[..., Any],
    samples: Iterable[Distribution] | Mapping[Any, Distribution],
    *,
    threads: int | None = None,
    **options: Any,
) -> Floats:
    """The distance from each sample to each other, in a form that makes them comparable.

    `mmd` gets one bandwidth for all pairs, and `sliced_wasserstein` one set of directions.

    Parameters
    ----------
    distance : str or callable
        One of this package's distances or divergences, its name, or your own function of two
        samples that returns a number.
    samples : sequence or mapping
        Anything that ``distance`` takes. A mapping's values are used, in its order.
    threads : int, optional
        By default, all cores. Your own function is called from that many threads.
    **options
        Passed to ``distance``.

    Returns
    -------
    ndarray
        Entry (i, j) is ``float(distance(samples[i], samples[j]))``.

    Examples
    --------
    >>> pairwise("wasserstein", [[0, 1], [1, 2], [5, 6]])
    array([[0., 1., 5.],
           [1., 0., 4.],
           [5., 4., 0.]])
    """
    distance, options = unbound(distance, options)
    name = name_of(distance) if callable(distance) else checked_name(distance, "distance")
    function = by_name(distance) if isinstance(distance, str) else distance
    labels, inputs = _listed(samples)
    workers, count = thread_count(threads), len(inputs)
    if name in ON_NUMBERS and inputs:
        inputs = as_measures(*inputs, names=labels)
        _share_choices(name, inputs, options, workers)
    if name is None:
        pairs = list(product(range(count), repeat=2))
    else:
        pairs = list((combinations if name in SYMMETRIC else permutations)(range(count), 2))
    if name in DISTANCES and len(pairs) < workers:  # too few pairs to fill the cores
        options, workers = options | {"threads": workers}, 1
    elif name in DISTANCES:
        options = options | {"threads": 1}

    def measure(pair: tuple[int, ...]) -> float:
        try:
            return float(function(*(inputs[i] for i in pair), **options))
        except Exception as error:
            error.add_note("while comparing " + " with ".join(labels[i] for i in pair))
            raise

    matrix = np.zeros((count, count))
    values = in_order(measure, pairs, workers, label="Comparing pairs")
    for (i, j), value in zip(pairs, values, strict=True):
        matrix[i, j] = value
    return matrix + matrix.T if name in SYMMETRIC else matrix


def _listed(samples: Any) -> tuple[list[str], list[Distribution]]:
    """What to call each sample in a message, and the samples."""
    refuse_lazy(samples, "samples")
    if isinstance(samples, str | bytes) or is_frame(samples) or not isinstance(samples, Iterable):
        raise TypeError(
            f"samples must be a list or a dict of samples, not one {type(samples).__name__}"
        )
    entries = list(samples.items() if isinstance(samples, Mapping) else enumerate(samples))
    return [f"samples[{key!r}]" for key, _ in entries], [sample for _, sample in entries]


def _share_choices(
    name: str, measures: list[Distribution], options: dict[str, Any], threads: int
) -> None:
    """Fix in ``options`` what the distance would otherwise choose anew for each pair."""
    if name == "mmd":
        from ipmkit.distances.bandwidth import pop_kernel

        options["kernel"] = pop_kernel(options, measures, threads)
    if name == "sliced_wasserstein":
        from ipmkit.distances.sliced import DIRECTIONS, unit_directions

        wanted, dimension = options.get("directions", DIRECTIONS), measures[0].space.dimension
        options["directions"] = unit_directions(wanted, dimension, options.get("rng"))[0]
