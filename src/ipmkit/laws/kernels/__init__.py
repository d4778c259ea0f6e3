"""MMD and the energy distance, where an input is a continuous law."""
