"""The built-in radial kernels. Each file here defines a ``FORMULA`` and is found by its name."""
