"""The parts that a `Law` is made of, read from SciPy's distributions."""
