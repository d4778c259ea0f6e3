"""Distances on the line, all read from the gap between two CDFs."""
