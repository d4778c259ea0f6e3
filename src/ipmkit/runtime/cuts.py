"""Rows cut into runs, in a way that depends on nothing but their number."""


def cuts(stop: int, most: int, start: int = 0) -> list[slice]:
    """Nearly equal runs of at most ``most``, in multiples of 16 to fill vector registers."""
    count = max(1, -(-(stop - start) // most))
    step = min(most, -(-(stop - start) // (16 * count)) * 16) or 1
    return [slice(low, min(low + step, stop)) for low in range(start, stop, step)]


def cuts_by_cells(shape: tuple[int, ...], cells: int) -> list[slice]:
    """Runs of a table's rows that hold at most this many cells each, or one row."""
    return cuts(shape[0], max(1, cells // shape[1]))
