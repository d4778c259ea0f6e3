"""Docstrings' examples run as tests."""

from pathlib import Path

SOURCE = Path(__file__).with_name("src")


def pytest_ignore_collect(collection_path):
    """Leave source files without examples alone, since some import an extra."""
    if collection_path.suffix == ".py" and collection_path.is_relative_to(SOURCE):
        return ">>>" not in collection_path.read_text(encoding="utf-8") or None
    return None
