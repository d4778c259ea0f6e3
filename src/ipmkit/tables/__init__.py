"""Files to columns, columns to a verdict."""
