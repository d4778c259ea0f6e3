"""Callable witnesses, and the gap that a judge earns."""
