"""What every layer needs from the machine: threads, progress, compilation and seeds."""

import numpy as np

# Until it has once freed a large block, glibc hands every megabyte back to the system, and
# fetching it anew can take longer than the sums done in it. This block is never touched.
np.empty(2**24, np.uint8)
