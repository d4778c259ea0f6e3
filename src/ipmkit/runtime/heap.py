"""Keeps the memory of temporary arrays at hand from one call to the next."""

import numpy as np


def keep_freed_memory() -> None:
    """Until it has once freed a large block, glibc hands every megabyte back to the system.

    Fetching it anew can take longer than the sums done in it. This block is never touched.
    """
    np.empty(2**24, np.uint8)
