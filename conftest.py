"""Docstrings' examples run as tests."""


def pytest_ignore_collect(collection_path):
    """Leave modules with neither tests nor examples alone, since some import an extra."""
    if collection_path.suffix == ".py" and not collection_path.name.startswith("test_"):
        return ">>>" not in collection_path.read_text(encoding="utf-8") or None
    return None
