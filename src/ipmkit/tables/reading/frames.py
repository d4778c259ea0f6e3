"""Data frames of any library, and arrays."""

from collections.abc import Hashable
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ipmkit.measures.lazy import refuse_lazy
from ipmkit.measures.numbers import eager_frame
from ipmkit.runtime.types import Booleans
from ipmkit.tables.reading.table import Cells, Opaque, Table, Text, Typed, column_names


def read_frame(data: Any, name: str) -> Table:
    import narwhals

    refuse_lazy(data, name)
    frame = eager_frame(data, name)
    index = narwhals.maybe_get_index(frame)
    if index is not None and index.dtype.kind == "M" and index.name not in frame.columns:
        frame = eager_frame(data.reset_index(), name)
    cells = map(_series_cells, frame.iter_columns())
    columns = dict(zip(column_names(frame.columns, name), cells, strict=True))
    return Table(name, columns, np.arange(len(frame)))


def _series_cells(series: Any) -> Cells:
    import narwhals

    kind, missing = series.dtype, series.is_null().to_numpy()
    if missing.all():
        return Typed.of(np.full(len(missing), np.nan))
    if kind in (narwhals.String, narwhals.Categorical, narwhals.Enum):
        # On the way to NumPy, some libraries would pad every text to the longest.
        present = series.drop_nulls().to_list()
        return _with_gaps(array_cells(np.fromiter(present, object, len(present))), missing)
    if kind == narwhals.Datetime and kind.time_zone is not None:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    # Without its nulls a column keeps its own type on the way to NumPy.
    present = np.asarray(series.drop_nulls().to_numpy() if missing.any() else series.to_numpy())
    return _with_gaps(array_cells(present), missing)


def _with_gaps(cells: Cells, missing: Booleans) -> Cells:
    """Spreads the cells that are present over all the rows."""
    if isinstance(cells, Opaque) or not missing.any():
        return cells
    spread = np.cumsum(~missing) - 1
    if isinstance(cells, Text):
        return Text(np.where(missing, len(cells.levels), cells.codes[spread]), [*cells.levels, ""])
    return Typed(cells.values[spread], cells.missing[spread] | missing)


def array_cells(values: NDArray[Any]) -> Cells:
    if values.ndim > 2 or (values.ndim == 2 and values.dtype.kind not in "iuf"):
        return Opaque("lists")
    if values.dtype.kind in "biufmM":
        return Typed.of(values)
    cells = (values.astype(str) if values.dtype.kind == "S" else values).tolist()
    types = set(map(type, cells))
    if types <= {str, type(None)}:
        return Text.of(cells)
    if type(None) in types:
        missing = np.array([cell is None for cell in cells])
        return _with_gaps(array_cells(values[~missing]), missing)
    if all(issubclass(each, Real | Decimal) for each in types) and not {bool} < types:
        numbers = np.array(cells)
        with suppress(OverflowError):  # past a float's range they count as text
            return Typed.of(numbers.astype(float) if numbers.dtype == object else numbers)
    if all(issubclass(each, list | tuple | np.ndarray) for each in types):
        if len(set(map(len, cells))) > 1:
            return Opaque("lists of different lengths")
        return array_cells(np.array(cells))
    if bytes in types or not all(issubclass(each, Hashable) for each in types):
        return Opaque("bytes" if bytes in types else "nested values")
    return Text.of(list(map(str, cells)))


def read_array(data: Any, name: str) -> Table:
    """Columns are the fields of a structured array or the keys of dictionaries, else numbered."""
    refuse_lazy(data, name)
    if isinstance(data, list) and data and all(isinstance(row, dict) for row in data):
        keys = dict.fromkeys(key for row in data for key in row)
        data = {key: [row.get(key) for row in data] for key in keys}
    if isinstance(data, dict):
        arrays = {key: _column_array(column) for key, column in data.items()}
        if len({array.shape[:1] for array in arrays.values()} - {()}) != 1:
            raise ValueError(f"{name} must have columns of one length")
    else:
        try:
            values = np.asanyarray(data)
        except ValueError:
            raise ValueError(f"{name} must have rows of one length") from None
        if values.ndim not in (1, 2):
            found = f"an array of shape {values.shape}" if values.ndim else type(data).__name__
            raise TypeError(
                f"{name} must be a path, a data frame or an array of shape (n,) or (n, d), "
                f"not {found}"
            )
        if values.dtype.names:
            arrays = {key: values[key] for key in values.dtype.names}
        else:
            arrays = dict(enumerate(values.T if values.ndim == 2 else [values]))
    if not arrays:
        raise ValueError(f"{name} has no columns")
    columns = dict(zip(column_names(arrays, name), map(array_cells, arrays.values()), strict=True))
    return Table(name, columns, np.arange(len(next(iter(arrays.values())))))


def _column_array(column: Any) -> NDArray[Any]:
    """A list keeps its items as they are, since it may hold None beside vectors."""
    return (
        np.fromiter(column, object) if isinstance(column, list | tuple) else np.asanyarray(column)
    )


def mapped_array(path: Path, name: str) -> NDArray[Any]:
    try:
        array: NDArray[Any] = np.load(path, allow_pickle=False, mmap_mode="r")
    except (ValueError, EOFError) as error:
        pickled = "objects" in str(error).lower()
        cause = "it holds pickled objects, which are never loaded" if pickled else error
        raise ValueError(f"{name} could not be read: {cause}") from None
    return array
