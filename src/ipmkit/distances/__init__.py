"""One file for each distance: pick the method, wrap the result."""
