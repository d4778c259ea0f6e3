"""The result of comparing two tables."""

import os
from dataclasses import dataclass, fields
from typing import Any

from ipmkit.distances.result import plain
from ipmkit.tables.columns.paired import Skipped
from ipmkit.tables.verdict.findings import ChangedRow, ColumnFinding, JointFinding
from ipmkit.tables.verdict.settings import Settings


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """One verdict on two tables, with its evidence. It prints as a summary."""

    changed: bool | None
    """None where there were too few rows, or no columns, to tell."""
    pvalue: float | None
    """For the whole table: the least of the adjusted p-values."""
    sentence: str
    names: dict[str, str]
    rows: dict[str, int]
    columns: tuple[ColumnFinding, ...]
    """The worst first."""
    joint: JointFinding | None
    """None where fewer than two columns vary."""
    changed_rows: tuple[ChangedRow, ...]
    skipped: tuple[Skipped, ...]
    swapped: str
    """What traded sides in the test: "rows", "groups", "blocks" or "periods"."""
    notes: tuple[str, ...]
    settings: Settings
    sources: tuple[str, ...] = ()
    """The paths that were read."""

    def __getitem__(self, name: str) -> ColumnFinding:
        """The finding for one column."""
        return {column.name: column for column in self.columns}[name]

    def __bool__(self) -> bool:
        raise TypeError("a comparison is neither true nor false; read its .changed")

    def to_dict(self) -> dict[str, Any]:
        """What ``ipmkit compare --json`` prints."""
        return {**_entries(self), "settings": plain(self.settings.to_dict())}

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The report as one self-contained page, which is also written to ``path`` if given."""
        from ipmkit.report.page import page, write_page

        return page(self) if path is None else write_page(self, path)

    def _repr_html_(self) -> str:
        from ipmkit.report.page import fragment

        return fragment(self)

    def __repr__(self) -> str:
        from ipmkit.report.terminal import summary_text

        return summary_text(self)


def _entries(record: Any) -> Any:
    if isinstance(record, tuple):
        return [_entries(each) for each in record]
    if not hasattr(record, "__dataclass_fields__"):
        return plain(record)
    names = (
        each.name for each in fields(record) if each.name not in ("picture", "settings", "sources")
    )
    return {name: _entries(getattr(record, name)) for name in names}
