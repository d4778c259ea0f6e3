"""Text that lies in Arrow's buffers, counted and matched there, with no Python strings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ipmkit.measures.counting.grouping import Column
from ipmkit.runtime.types import Integers


def arrow_text(values: Any) -> Any:
    """The Arrow array in a pandas series or index of Arrow's strings; otherwise None."""
    if getattr(values.dtype, "storage", None) != "pyarrow" or values.dtype.type is not str:
        return None
    return values.array.__arrow_array__()


def is_arrow(column: Any) -> bool:
    return type(column).__module__ == "pyarrow.lib"


def counted_text(text: Any) -> tuple[Any, Integers]:
    labels, counts = text.value_counts().flatten()
    return labels, counts.to_numpy()


def coded_text(parts: Sequence[Any]) -> tuple[Integers, Column]:
    """A code for each label of the parts laid end to end, and the label of each code."""
    import pyarrow

    pooled = pyarrow.concat_arrays([part.cast("large_string") for part in parts])
    coded = pooled.dictionary_encode(null_encoding="encode")
    return coded.indices.to_numpy().astype(np.int64), coded.dictionary.to_numpy(False)
