"""Kernel formulas, each written once for every array library."""
