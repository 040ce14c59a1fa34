"""Importing the numerical libraries sooner."""

import gc
from importlib import import_module


def preload(*modules: str) -> None:
    # Imports make a million lasting objects, which the collector would otherwise walk again and again.
    gc.disable()
    try:
        for module in modules:
            import_module(module)
    finally:
        gc.freeze()
        gc.enable()
