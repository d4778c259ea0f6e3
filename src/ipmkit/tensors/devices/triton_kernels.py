"""Distances, the kernel and the sums in one pass, so that no tile ever reaches memory.

A program takes one tile of rows and one run of columns of the pooled points. It writes each row's
weighted sum over that run and, with FORCES, one chunk of the columns of its gradient. With UPPER it
leaves out the columns before its own rows and halves those among them, so that adding the
transpose completes the sum.
"""

import triton
import triton.language as tl

BY_ROWS = ["first_row", "row_count"]
"""Arguments that vary from block to block, and must not each earn a compilation."""


@triton.jit
def _place(edges, first_row, row_count, UPPER: tl.constexpr, ROWS: tl.constexpr):
    """This program's rows, which of them exist, its columns' range, and its outputs' places."""
    tiles = tl.cdiv(row_count, ROWS)
    run, top = tl.program_id(0) // tiles, tl.program_id(0) % tiles * ROWS
    local = top + tl.arange(0, ROWS)
    start, stop = tl.load(edges + run), tl.load(edges + run + 1)
    if UPPER:
        start = tl.maximum(start, first_row + top)
    own_stop = first_row + tl.minimum(top + ROWS, row_count)
    return first_row + local, local < row_count, start, stop, own_stop, run * row_count + local


@triton.jit
def _weights(weights, columns, stop, own_stop, UPPER: tl.constexpr):
    loaded = tl.load(weights + columns, columns < stop, 0.0)
    if UPPER:
        loaded = tl.where(columns < own_stop, 0.5 * loaded, loaded)
    return loaded[None, :]


@triton.jit
def _steps(points, shape, rows, real, columns, stop, k, WIDTH: tl.constexpr):
    """The pairs' differences in column k. ``shape`` is None where all columns scale alike."""
    a = tl.load(points + rows.to(tl.int64) * WIDTH + k, real, 0.0)
    b = tl.load(points + columns.to(tl.int64) * WIDTH + k, columns < stop, 0.0)
    steps = a[:, None] - b[None, :]
    if shape is not None:
        steps *= tl.load(shape + k)
    return steps


@triton.jit
def _store_forces(forces, places, real, along, pulls, WIDTH: tl.constexpr):
    inside = real[:, None] & (along[None, :] < WIDTH)
    tl.store(forces + places.to(tl.int64)[:, None] * WIDTH + along[None, :], pulls, inside)


@triton.jit(do_not_specialize=BY_ROWS)
def by_differences(
    points, scale, shape, weights, edges, sums, forces, first_row, row_count, parameters,
    DROP: tl.constexpr, SLOPE: tl.constexpr, XP: tl.constexpr, REPAIR: tl.constexpr,
    UPPER: tl.constexpr, FORCES: tl.constexpr, WIDTH: tl.constexpr, CHUNK: tl.constexpr,
    ROWS: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    """From each pair's own differences. With REPAIR, only where `by_products` left a NaN."""
    rows, real, start, stop, own_stop, places = _place(edges, first_row, row_count, UPPER, ROWS)
    first = tl.program_id(1) * CHUNK
    along = first + tl.arange(0, CHUNK)
    slots = sums + places * tl.num_programs(1) + tl.program_id(1)
    needed = True
    if REPAIR:
        found = tl.load(slots, real, 0.0)
        needed = tl.max((found != found).to(tl.int32), 0) > 0
    if needed:
        totals, pulls = tl.zeros((ROWS, COLUMNS), tl.float32), tl.zeros((ROWS, CHUNK), tl.float32)
        for left in range(start, stop, COLUMNS):
            columns = left + tl.arange(0, COLUMNS)
            squared = tl.zeros((ROWS, COLUMNS), tl.float32)
            for k in tl.range(WIDTH, loop_unroll_factor=min(WIDTH, 8)):
                steps = _steps(points, shape, rows, real, columns, stop, k, WIDTH)
                squared += steps * steps
            squared *= scale * scale
            masses = _weights(weights, columns, stop, own_stop, UPPER)
            totals += DROP(XP, squared, *parameters) * masses
            if FORCES:
                slopes = SLOPE(XP, squared, *parameters) * masses
                for k in range(first, tl.minimum(WIDTH, first + CHUNK)):
                    steps = _steps(points, shape, rows, real, columns, stop, k, WIDTH)
                    pulls += tl.where(along[None, :] == k, tl.sum(slopes * steps, 1)[:, None], 0.0)
        tl.store(slots, tl.sum(totals.to(tl.float64), 1), real)
        if FORCES:
            _store_forces(forces, places, real, along, pulls * scale, WIDTH)


@triton.jit
def _halves(high, low, rows, real, along, PADDED: tl.constexpr):
    places = rows.to(tl.int64)[:, None] * PADDED + along[None, :]
    return tl.load(high + places, real[:, None], 0.0), tl.load(low + places, real[:, None], 0.0)


@triton.jit
def _product(a_high, a_low, b_high, b_low, total):
    """Three half-precision products recover nearly all of single precision."""
    return tl.dot(a_high, b_high, tl.dot(a_low, b_high, tl.dot(a_high, b_low, total)))


@triton.jit
def _times_rows(slopes, b_high, b_low):
    """slopes @ b, with each row of slopes first scaled to fill half precision's range."""
    size = tl.maximum(tl.max(tl.abs(slopes), 1), 1e-30)[:, None] * 2.0**-14
    scaled = slopes * (1 / size)
    high = scaled.to(tl.float16)
    low = (scaled - high.to(tl.float32)).to(tl.float16)
    nothing = tl.zeros((slopes.shape[0], b_high.shape[1]), tl.float32)
    return _product(high, low, b_high, b_low, nothing) * size


@triton.jit
def _curve(step, coefficients, DEGREE: tl.constexpr):
    """A polynomial's terms of second and higher order, and their derivative."""
    value, slope = step * 0, step * 0
    for power in tl.static_range(DEGREE, 1, -1):
        coefficient = tl.load(coefficients + power)
        value, slope = (value + coefficient) * step, (slope + power * coefficient) * step
    return value * step, slope


@triton.jit(do_not_specialize=BY_ROWS)
def by_products(
    high, low, norms, pivot, coefficients, weights, edges, sums, forces, first_row, row_count,
    unit, doubt, floor, parameters,
    DROP: tl.constexpr, SLOPE: tl.constexpr, XP: tl.constexpr, DEGREE: tl.constexpr,
    CHECK: tl.constexpr, UPPER: tl.constexpr, FORCES: tl.constexpr, WIDTH: tl.constexpr,
    PADDED: tl.constexpr, CHUNK: tl.constexpr, ROWS: tl.constexpr, COLUMNS: tl.constexpr,
):  # fmt: skip
    """From products on the tensor cores, of centred rows over ``unit`` split into two halves.

    A DEGREE above 0 makes it a polynomial, whose ``norms`` are its leans. With CHECK, a row
    comes out as NaN where one of its distances has lost too many digits.
    """
    rows, real, start, stop, own_stop, places = _place(edges, first_row, row_count, UPPER, ROWS)
    along = tl.arange(0, CHUNK)
    if PADDED != CHUNK:
        along += tl.program_id(1) * CHUNK
    own_high, own_low = _halves(high, low, rows, real, along, PADDED)
    row_norms = tl.load(norms + rows, real, 1.0)[:, None]
    totals, slope_totals = tl.zeros((ROWS,), tl.float64), tl.zeros((ROWS,), tl.float32)
    pulls = tl.zeros((ROWS, CHUNK), tl.float32)
    for left in range(start, stop, COLUMNS):
        columns = left + tl.arange(0, COLUMNS)
        dots = tl.zeros((ROWS, COLUMNS), tl.float32)
        for k in range(0, PADDED, CHUNK):
            depth = k + tl.arange(0, CHUNK)
            if PADDED == CHUNK:
                a_high, a_low = own_high, own_low
            else:
                a_high, a_low = _halves(high, low, rows, real, depth, PADDED)
            b_high, b_low = _halves(high, low, columns, columns < stop, depth, PADDED)
            dots = _product(a_high, a_low, tl.trans(b_high), tl.trans(b_low), dots)
        column_norms = tl.load(norms + columns, columns < stop, 1.0)[None, :]
        if DEGREE > 0:
            products = dots * (unit * unit)
            values, slopes = _curve(products + row_norms + column_norms, coefficients, DEGREE)
            values -= _curve(row_norms, coefficients, DEGREE)[0]
            values -= _curve(column_norms, coefficients, DEGREE)[0]
            values += tl.load(coefficients + 1) * products
            slopes += tl.load(coefficients + 1)
        else:
            both = row_norms + column_norms
            squared = tl.maximum(both + dots * (-2 * unit * unit), 0.0)
            values, slopes = DROP(XP, squared, *parameters), SLOPE(XP, squared, *parameters)
            if CHECK:
                trusted = tl.maximum(squared, floor) > doubt * both + unit * unit
                apart = rows[:, None] != columns[None, :]
                values = tl.where(apart, tl.where(trusted, values, float("nan")), 0.0)
                slopes = tl.where(apart, slopes, 0.0)
        masses = _weights(weights, columns, stop, own_stop, UPPER)
        totals += tl.sum(values * masses, 1).to(tl.float64)
        if FORCES:
            slopes *= masses
            slope_totals += tl.sum(slopes, 1)
            pulls += _times_rows(
                slopes, *_halves(high, low, columns, columns < stop, along, PADDED)
            )
    tl.store(sums + places * tl.num_programs(1) + tl.program_id(1), totals, real)
    if FORCES:
        if DEGREE > 0:
            anchor = tl.load(pivot + along, along < WIDTH, 0.0)[None, :]
            pulls = pulls * unit + slope_totals[:, None] * anchor
        else:
            own = own_high.to(tl.float32) + own_low.to(tl.float32)
            pulls = (slope_totals[:, None] * own - pulls) * unit
        _store_forces(forces, places, real, along, pulls, WIDTH)
