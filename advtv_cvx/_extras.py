"""Importing the libraries of optional extras."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import a module, or say which extra installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"This needs {module.partition('.')[0]}, from the '{extra}' extra. "
            f'In a clone of advtv_cvx, run: pip install ".[{extra}]"'
        ) from error
