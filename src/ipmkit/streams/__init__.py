"""Samples that are read a block at a time: memory maps here, Dask collections where they lie.

`door` checks them and puts a `Stream` in place of their points. Only Dask input imports `chunked`,
`pairs` and `scheduling`, which hand blocks to the same engine that runs in memory.
"""
