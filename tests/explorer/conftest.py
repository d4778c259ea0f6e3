import numpy as np
import pytest

from tests.support.explorer import running

pytest.importorskip("bokeh")


@pytest.fixture(scope="session")
def tables():
    """Two tables' columns. One name and one label would be markup if they were not kept as text."""
    generator = np.random.default_rng(0)
    return [
        {
            "mass": generator.normal(50 + shift, 5, rows).round(3),
            "<i>size</i>": generator.gamma(2 + shift, size=rows).round(3),
            "shop": generator.choice(["north", "<img src=x>"], rows, p=[share, 1 - share]),
        }
        for rows, shift, share in ((300, 0, 0.5), (250, 2, 0.8))
    ]


@pytest.fixture(scope="session")
def address(tables, tmp_path_factory):
    """One server, open on the two tables."""
    paths = [tmp_path_factory.mktemp("tables") / name for name in ("old.csv", "new.csv")]
    for path, table in zip(paths, tables, strict=True):
        rows = [table, *zip(*table.values(), strict=True)]
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    with running(*paths) as (_, found):
        yield found
