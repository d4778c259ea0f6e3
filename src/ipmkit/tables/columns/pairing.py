"""From two sources to the typed columns that a comparison works on."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ipmkit.runtime.progress import Progress
from ipmkit.runtime.text import quoted
from ipmkit.tables.columns.clocks import delay_after, follows, leading_clock, strays
from ipmkit.tables.columns.content import Raw, read_content
from ipmkit.tables.columns.kinds import shared_kind
from ipmkit.tables.columns.labels import as_labels, as_text, pool
from ipmkit.tables.columns.names import find_column, find_columns, match_columns
from ipmkit.tables.columns.paired import Column, Mismatch, Paired, Side, Skipped
from ipmkit.tables.columns.plain import plain_columns
from ipmkit.tables.columns.roles import (
    CLOCK,
    Role,
    find_role,
    holds_codes,
    unique_text_role,
)
from ipmkit.tables.columns.selection import Selection
from ipmkit.tables.columns.sides import read_sides
from ipmkit.tables.reading.options import ReadOptions
from ipmkit.tables.reading.request import Sampling
from ipmkit.tables.reading.table import Table

EVERYTHING, DETECTED = Selection(), ReadOptions()


def pair_tables(
    reference: Any,
    current: Any = None,
    selection: Selection = EVERYTHING,
    options: ReadOptions = DETECTED,
    *,
    min_effect: float | None = 0.1,
    seed: int = 0,
    threads: int | None = None,
) -> Paired:
    """Read two tables, or one with ``selection.by``, and decide what each column holds.

    Large Parquet input is sampled, finely enough for ``min_effect``; with None it never is.
    """
    sampling = None if min_effect is None else Sampling(min_effect, seed)
    tables = read_sides((reference, current), selection, options, sampling, threads)
    pairing = _Pairing(tables, options)
    names = pairing.names
    chosen = set(find_columns(selection.columns, names, "--columns"))
    ignored = set(find_columns(selection.ignore, names, "--ignore"))
    categorical = set(find_columns(selection.categorical, names, "--categorical"))
    by, group, time = (
        None if given is None else find_column(given, names, option)
        for given, option in (
            (selection.by, "--by"),
            (selection.group, "--group"),
            (selection.time, "--time"),
        )
    )
    reasons = dict.fromkeys(ignored, "left out by --ignore") | {
        group: "says which rows belong together (--group)",
        time: "orders the rows (--time)",
        by: "splits the table (--by)",
    }
    with Progress("Reading columns", len(names)) as progress:
        for name in names:
            if name in reasons:
                pairing.skipped.append(Skipped(name, reasons[name]))
            elif name in chosen or not chosen:
                pairing.add(name, categorical=name in categorical, forced=name in chosen)
            progress.advance()
    if not chosen:
        pairing.settle_dates(spared=categorical)
    place = {name: i for i, name in enumerate(names)}
    first, second = (
        Side(table.part or table.name, table.total or len(table.places), table.places, table.unit)
        for table in tables
    )
    return Paired(
        (first, second),
        tuple(pairing.columns),
        tuple(sorted(pairing.skipped, key=lambda each: place[each.name])),
        tuple(pairing.mismatches),
        None if group is None else pairing.group(group),
        None if time is None else pairing.time(time),
        tuple(sorted(pairing.clocks, key=lambda clock: -len(np.unique(clock.values)))),
        tuple(pairing.identifiers),
        tuple(dict.fromkeys((*tables[0].notes, *tables[1].notes, *pairing.notes))),
    )


@dataclass
class _Pairing:
    """Sorts columns, one at a time, into those compared, skipped and mismatched."""

    tables: Sequence[Table]
    options: ReadOptions
    columns: list[Column] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    mismatches: list[Mismatch] = field(default_factory=list)
    clocks: list[Column] = field(default_factory=list)
    identifiers: list[Column] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.names = match_columns(self.tables)
        self.sizes = [len(table.places) for table in self.tables]
        self.plain = plain_columns(self.tables, self.names, self.options)

    def add(self, name: str, *, categorical: bool, forced: bool) -> None:
        raws = self._raws(name)
        if len(raws) == 1:
            return self._add_lone(name, raws[0])
        if holds := raws[0].opaque or raws[1].opaque:
            return self.skipped.append(Skipped(name, f"holds {holds}"))
        if not any(raw.present.any() for raw in raws):
            return self.skipped.append(Skipped(name, "is empty"))
        typed = None if categorical else self.plain.get(name) or self._typed(name, raws)
        if isinstance(typed, Mismatch):
            return self.mismatches.append(typed)
        free = not (forced or categorical)
        if free and typed is None and all(raw.never_repeats for raw in raws):
            return self._set_aside(name, unique_text_role(as_text(raws[0]).levels), raws)
        column = typed or pool(name, raws, [as_text(raw) for raw in raws])
        if free and (role := find_role(column, self.sizes)):
            if role is CLOCK and column.kind != "category":
                return self.clocks.append(column)  # settled once all of them are known
            if role.name == "identifier":
                self._remember(column, raws)
            return self._set_aside(name, role, raws)
        if typed is None or holds_codes(typed):
            if typed is not None:
                self.notes.append(f"column {quoted(name)} is named as a code, so counted as labels")
            column, notes = as_labels(name, raws, exact=categorical)
            self.notes += notes
        return self.columns.append(self._counted(column, raws))

    def settle_dates(self, spared: set[str]) -> None:
        """Beside the leading clock, other dates are a delay after it, a measurement, or skipped."""
        leader = leading_clock(self.clocks, self.sizes)
        for column in [each for each in (*self.clocks, *self.columns) if each.name not in spared]:
            name, clock = column.name, column in self.clocks
            other = leader if column.kind == "date" and column is not leader else None
            delay = other and delay_after(column, other, self.sizes)
            if not clock:
                if not (delay or any(follows(column, each, self.sizes) for each in self.clocks)):
                    continue
                self.columns.remove(column)
            if other and delay:
                self.columns.append(self._counted(delay, self._raws(name)))
                self.notes.append(
                    f"column {quoted(name)} was compared as days after {quoted(other.name)}"
                )
            elif other and clock and strays(column, other, self.sizes):
                self.clocks.remove(column)
                self.columns.append(self._counted(column, self._raws(name)))
            else:
                self._set_aside(name, CLOCK, self._raws(name))

    def group(self, name: str) -> Column:
        return as_labels(name, self._needed(name, "--group"), exact=True)[0]

    def time(self, name: str) -> Column:
        column = self._typed(name, self._needed(name, "--time"))
        if not isinstance(column, Column) or column.kind not in ("date", "number"):
            raise ValueError(f"--time: column {quoted(name)} must hold dates or numbers")
        return column

    def _raws(self, name: str) -> list[Raw]:
        return Raw.each(self.tables, self.names[name], self.options)

    def _needed(self, name: str, option: str) -> list[Raw]:
        raws = self._raws(name)
        if len(raws) < 2 or any(raw.opaque or not raw.present.any() for raw in raws):
            raise ValueError(f"{option}: column {quoted(name)} needs plain values in both tables")
        return raws

    def _typed(self, name: str, raws: Sequence[Raw]) -> Column | Mismatch | None:
        contents = [read_content(raw, self.options) for raw in raws]
        return shared_kind(name, contents, self.options, self.notes)

    def _add_lone(self, name: str, raw: Raw) -> None:
        content = read_content(raw, self.options)
        if name == "Unnamed: 0" and content.kind == "number":
            return self.skipped.append(Skipped(name, "is a saved row index"))
        kind = "category" if content.kind == "empty" else content.kind
        if raw.table is self.tables[0]:
            return self.mismatches.append(Mismatch(name, (kind, None), "Only in the reference."))
        return self.mismatches.append(Mismatch(name, (None, kind), "Only in the current table."))

    def _remember(self, identifier: Column, raws: Sequence[Raw]) -> None:
        """Identifiers that repeat say which rows may be swapped."""
        sides = [side[side == side] for side in np.split(identifier.values, self.sizes[:1])]
        if any(len(np.unique(side)) < 0.9 * len(side) for side in sides):
            self.identifiers.append(pool(identifier.name, raws, [as_text(raw) for raw in raws]))

    def _set_aside(self, name: str, role: Role, raws: Sequence[Raw]) -> None:
        if not _presence_moved(raws):
            return self.skipped.append(Skipped(name, role.reason))
        self.notes.append(
            f"column {quoted(name)} {role.reason}, so only its missing share was compared"
        )
        codes = np.concatenate([raw.present for raw in raws]).astype(np.int32) - 1
        return self.columns.append(
            self._counted(Column(name, "category", codes, ("present",)), raws)
        )

    def _counted(self, column: Column, raws: Sequence[Raw]) -> Column:
        if all(table.total is None for table in self.tables):
            return column
        held = np.split(column.missing, self.sizes[:1])
        first, second = (
            raw.table.missing_counts.get(raw.name, int(missing.sum()))
            for raw, missing in zip(raws, held, strict=True)
        )
        return replace(column, missing_counts=(first, second))


def _presence_moved(raws: Sequence[Raw]) -> bool:
    """Whether a column that is otherwise skipped has emptied or filled beyond all chance."""
    first, second = (raw.present for raw in raws)
    share = (first.sum() + second.sum()) / (len(first) + len(second))
    error = np.sqrt(share * (1 - share) * (1 / len(first) + 1 / len(second)))
    return bool(abs(first.mean() - second.mean()) > max(4.5 * error, 0.01))
