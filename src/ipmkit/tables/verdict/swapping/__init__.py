"""Which rows may trade tables, and how unusual each such split is."""
