"""Labels and bins, counted into the cells that total variation and divergences compare."""
