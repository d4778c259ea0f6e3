import pytest

from ipmkit.tables.reading import number_grid
from ipmkit.tables.reading.decoding import decode
from ipmkit.tables.reading.dialect import Dialect
from tests.support.tables import notes, paired, shown, written

HEAD = "a,name,b\n" + "".join(f"{i * 7 % 31}.5,n{i % 3},{i * i % 17}\n" for i in range(1100))
LAST_ROWS = [
    *("1.5,n1,2", " 1.5 ,n1,+2e1", '"1.5","n,1","2"', "nan,n1,NaN", "inf,n1,2", "1e999,n1,2"),
    *(",n1,2", "NA,n1,2", "1.5,n1", "1.5,n1,2,", "", ",,", "1_0,n1,0x10", "#1,n1,2", "1.5,#n,2"),
    *('1.5,"n\n1",2', "1.5,n1,\xa02", "1.5,n1,٢", "0.1234567890123456789,,007"),
]


@pytest.mark.parametrize("row", LAST_ROWS)
def test_numpy_reads_what_duckdb_does(row, tmp_path, monkeypatch):
    path = written(tmp_path, HEAD + row + "\n3.5,n2,4\n")
    quick = paired(path)
    monkeypatch.setattr(number_grid, "MOST_LINES", 0)
    general = paired(path)
    assert (shown(quick), notes(quick)) == (shown(general), notes(general))


def test_a_regular_file_is_taken_whole(tmp_path):
    decoded = decode(written(tmp_path, HEAD), "table", tmp_path / "text", None)
    grid = number_grid.read_grid(decoded, Dialect(","), 2, 3, {0, 2})
    assert grid[2].tolist() == [i * i % 17 for i in range(1100)]
