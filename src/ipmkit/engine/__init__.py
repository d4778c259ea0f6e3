"""Kernel sums by tiles. Arrays in, arrays out."""
