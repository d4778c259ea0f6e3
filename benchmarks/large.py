"""Dask on worker processes beside the same job in memory, and data far larger than the workers.

IPMKIT_GIGABYTES sets the size of the files for the default test, which go in the temporary folder.
"""

import atexit
import os
import time
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client

import ipmkit
from benchmarks.harness import Figure, Job
from tests.support.cluster import local_cluster

WIDTH = 64
FILE_ROWS = 2**18
GIGABYTES = float(os.environ.get("IPMKIT_GIGABYTES", "1"))


@cache
def client():
    cluster = local_cluster(memory_limit="1.5GB")
    connected = Client(cluster, set_as_default=False)
    atexit.register(cluster.close)
    atexit.register(connected.close)
    return connected


@cache
def samples(rows):
    x, y = np.random.default_rng(0).normal(size=(2, rows, WIDTH))
    return x, y + 0.02


def mmd_on_workers(rows):
    with dask.config.set(scheduler=client()):
        return ipmkit.mmd(*(da.from_array(each, (10_000, -1)) for each in samples(rows))).value


def mmd_in_memory(rows):
    return ipmkit.mmd(*samples(rows), threads=2).value


def write_files(folder, kind, count):
    """Doubles, about 134 MB a file. One column of y is 1% wider."""
    rng = np.random.default_rng(0)
    for index in range(2 * count):
        rows = rng.random((FILE_ROWS, WIDTH)) - 0.5
        rows[:, 7] *= 1 + 0.01 * (index >= count)
        path = Path(folder, f"{index}.{kind}")
        if kind == "npy":
            np.save(path, rows)
        else:
            pd.DataFrame(rows).add_prefix("c").to_parquet(path, use_dictionary=False)
        yield str(path)


def collection(paths):
    if paths[0].endswith("parquet"):
        return dd.read_parquet(paths)
    loads = map(dask.delayed(np.load), paths)
    return da.concatenate([da.from_delayed(each, (FILE_ROWS, WIDTH), float) for each in loads])


def peak_megabytes(reset=False):
    """This process's (Linux)."""
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
    if reset:
        Path("/proc/self/clear_refs").write_text("5")
    return peak


def worker_seconds():
    return sum(client().run(time.process_time).values())


def default_test(kind):
    """A quarter of the files and then all of them, which shows how the time grows."""
    count = max(4, round(GIGABYTES * 1e9 / (2 * FILE_ROWS * WIDTH * 8)))
    reports, workers = [], set(client().nthreads())
    with TemporaryDirectory() as folder, dask.config.set(scheduler=client()):
        paths = list(write_files(folder, kind, count))
        ipmkit.two_sample_test(collection(paths[:1]), collection(paths[-1:]))  # loads the code
        for used in (count // 4, count):
            x, y = collection(paths[:used]), collection(paths[count : count + used])
            peak_megabytes(reset=True)
            held, busy, start = psutil.Process().memory_info().rss, worker_seconds(), time.time()
            result = ipmkit.two_sample_test(x, y, rng=0)
            reports.append(
                f"{2 * used * FILE_ROWS / 1e6:.1f}M rows: {time.time() - start:.1f} s, "
                f"{worker_seconds() - busy:.1f} s on workers, p = {result.pvalue:.3g}, "
                f"caller {peak_megabytes() - held / 1e6:+,.0f} MB"
            )
    peak = max(client().run(peak_megabytes).values())
    restarts = len(workers - set(client().nthreads()))
    return "; ".join([*reports, f"largest worker {peak:,.0f} MB, {restarts} restarts"])


def jobs():
    for rows, target in ((20_000, ""), (60_000, "at most 1.3 times the time")):
        yield Job(
            f"MMD on two workers, {rows:,} + {rows:,} rows, d = {WIDTH}",
            partial(mmd_on_workers, rows),
            {"two threads in memory": partial(mmd_in_memory, rows)},
            target,
            rtol=1e-10,
            yardstick=True,
        )
    for kind in ("npy", "parquet"):
        name = f"Default test, {GIGABYTES:g} GB of {kind}, two workers of 1.5 GB"
        yield Figure(name, partial(default_test, kind), "finishes; linear in the rows")
