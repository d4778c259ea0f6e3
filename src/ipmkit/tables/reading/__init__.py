"""Files and data frames as raw tables."""
