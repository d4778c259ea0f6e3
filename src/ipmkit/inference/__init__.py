"""Which rows may be swapped, p-values and intervals."""
