"""Two raw tables as typed columns, matched by name."""
