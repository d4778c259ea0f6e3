"""When two labels are the same, and which numbers may not serve as labels."""

from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np

from ipmkit.measures.counting.grouping import Column, objects
from ipmkit.measures.counting.labels import Labels, as_array, as_objects, is_categorical
from ipmkit.measures.numbers import LARGEST_EXACT_INTEGER, numeric_array, read_numbers
from ipmkit.runtime.types import Floats

KINDS: dict[str, Any] = {
    "booleans": bool | np.bool_,
    "durations": np.timedelta64,
    "numbers": Number,
    "text": str,
    "bytes": bytes,
    "objects": object,
}


def canonical(column: Column) -> Column:
    """The column with one spelling of zero and of NaN, and None for any missing object."""
    if column.dtype.kind == "f":
        return np.where(np.isnan(column), np.nan, column.astype(float) + 0.0)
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


def require_labels(sides: Sequence[Labels], position: int, found: Sequence[Column]) -> None:
    """Check the labels ``found`` in one column of each side."""
    names = [side.column_name(position) for side in sides]
    kinds = [_kind_of(column) for column in found]
    # One side of each kind that cannot match another.
    apart = {kind.replace("booleans", "numbers"): i for i, kind in enumerate(kinds)}
    clashing = sorted(apart[kind] for kind in apart.keys() & {"numbers", "text", "bytes"})
    if len(clashing) > 1:
        i, j = clashing[:2]
        raise TypeError(
            f"{names[i]} holds {kinds[i]} where {names[j]} holds {kinds[j]}, so no label could "
            "match; give both the same type"
        )
    for side, name, kind, column in zip(sides, names, kinds, found, strict=True):
        numbers = kind == "numbers" or (kind == "missing" and set(kinds) <= {"missing", "numbers"})
        if numbers and column.dtype.kind not in "iu" and not is_categorical(side.columns[position]):
            _require_whole(side, position, numeric_array(column, name).astype(float))


def _kind_of(column: Column) -> str:
    """What all the labels that are present have in common."""
    types = set(map(type, column)) - {type(None)} if column.dtype == object else {column.dtype.type}
    if not types or (column.dtype.kind == "f" and np.isnan(column).all()):
        return "missing"
    fitting = (kind for kind, base in KINDS.items() if all(issubclass(t, base) for t in types))
    return next(fitting)


def _require_whole(side: Labels, position: int, values: Floats) -> None:
    name = side.column_name(position)
    if not np.isfinite(values).all():
        read_numbers(canonical(as_array(side.columns[position])), name)  # raises, naming the row
    fractions = values[values % 1 != 0]
    if side.is_sample and len(fractions):
        raise ValueError(
            f"{name} has values that are not whole numbers (such as {fractions[0]}). Samples of "
            "a continuous quantity share no values, so pass bins (a count, or edges); if these "
            "are probabilities, pass Discrete(weights=...)"
        )
