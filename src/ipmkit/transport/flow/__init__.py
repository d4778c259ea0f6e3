"""Exact transport between clouds in many dimensions. Start reading at `solver`."""
