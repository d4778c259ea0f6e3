"""From typed columns to one verdict: what changed, by how much, and where."""
