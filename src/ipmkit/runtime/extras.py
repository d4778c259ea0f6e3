"""The refusal of a feature whose optional libraries are not installed."""

import importlib
from types import ModuleType


def import_extra(module: str, extra: str, feature: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{feature} needs the extra {extra!r}; "
            f"in ipmkit's source folder, run: pip install '.[{extra}]'"
        ) from error
