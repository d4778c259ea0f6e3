"""When two labels are the same, and which numbers may not serve as labels."""

from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np

from ipmkit.measures.grouping import Column, objects
from ipmkit.measures.labels import Labels, as_array, as_objects
from ipmkit.measures.numbers import LARGEST_EXACT_INTEGER, numeric_array, read_numbers


def canonical(column: Column) -> Column:
    """The column with one spelling of zero, and None for every kind of missing object."""
    if column.dtype.kind == "f":
        return column.astype(float) + 0.0
    if column.dtype != object or set(map(type, column)) <= {str, int, bool}:
        return column
    return objects([None if _is_missing(each) else each for each in column])


def _is_missing(label: Any) -> bool:
    try:
        return bool(label != label)
    except TypeError:  # pandas' NA will not say
        return True


def joined(parts: Sequence[Column]) -> Column:
    """Columns end to end, in a type that changes no label."""
    kinds = {part.dtype.kind for part in parts}
    if len(kinds) == 1 or (kinds <= set("biuf") and all(map(_is_exact_as_float, parts))):
        return np.concatenate(parts)
    return np.concatenate([canonical(as_objects(part)) for part in parts])


def _is_exact_as_float(column: Column) -> bool:
    return bool((np.abs(column.astype(float)) < LARGEST_EXACT_INTEGER).all())


def kind_of(column: Column) -> str:
    """What all the labels that are present have in common, as a word, or else "other"."""
    kinds = {"booleans": bool | np.bool_, "numbers": Number, "text": str, "bytes": bytes}
    types = set(map(type, column)) - {type(None)} if column.dtype == object else {column.dtype.type}
    fitting = (kind for kind, base in kinds.items() if all(issubclass(t, base) for t in types))
    return next(fitting, "other") if types and column.dtype.kind != "m" else "other"


def require_comparable(p: Labels, q: Labels, ours: Column, theirs: Column) -> None:
    """Text never equals a number, so such a pair would always look as far apart as can be."""
    kinds = kind_of(ours), kind_of(theirs)
    if "other" not in kinds and len({kind.replace("booleans", "numbers") for kind in kinds}) > 1:
        raise TypeError(
            f"{p.name} holds {kinds[0]} where {q.name} holds {kinds[1]}, so no label could match; "
            "give both the same type"
        )


def require_labels(side: Labels, position: int, found: Column) -> None:
    """Refuse the numbers among ``found``, from a column of ``side``, that cannot be labels."""
    if found.dtype.kind in "iu" or kind_of(found) != "numbers":
        return
    name = side.name if side.names is None else f"column {side.names[position]!r} of {side.name}"
    values = numeric_array(found, name).astype(float)
    if not np.isfinite(values).all():
        read_numbers(canonical(as_array(side.columns[position])), name)  # raises, naming the row
    fractions = values[values % 1 != 0]
    if side.is_sample and len(fractions):
        raise ValueError(
            f"{name} has values that are not whole numbers (such as {fractions[0]:g}). Samples of "
            "a continuous quantity share no values, so pass bins (a count, or edges); if these "
            "are probabilities, pass Discrete(weights=...)"
        )
