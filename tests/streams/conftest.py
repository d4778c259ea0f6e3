import itertools

import numpy as np
import pytest


@pytest.fixture
def mapped(tmp_path):
    """Saves an array and maps it."""
    paths = (tmp_path / f"{count}.npy" for count in itertools.count())

    def save(rows):
        np.save(path := next(paths), rows)
        return np.load(path, mmap_mode="r")

    return save


@pytest.fixture
def chunked():
    """Cuts an array into uneven chunks, one of them empty, whose sizes Dask does not know."""
    da = pytest.importorskip("dask.array")
    generator = np.random.default_rng(0)

    def cut(rows):
        edges = np.sort(generator.integers(len(rows) + 1, size=3))[[0, 1, 1, 2]]
        sizes = tuple(np.diff(edges, prepend=0, append=len(rows)).tolist())
        array = da.from_array(rows, chunks=(sizes, *rows.shape[1:]))
        return array[da.ones(len(rows), dtype=bool, chunks=(sizes,))]

    return cut


@pytest.fixture(params=["mapped", "chunked"])
def streamed(request):
    return request.getfixturevalue(request.param)
