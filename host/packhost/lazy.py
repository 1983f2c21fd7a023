"""Lets a package offer names whose modules are imported only when they are first used."""

import sys
from collections.abc import Callable, Iterable
from importlib import import_module


def lazy_names(package: str, **names_by_module: Iterable[str]) -> Callable[[str], object]:
    """Return the `__getattr__` for a package, given the names that each of its modules provides."""
    modules = {name: module for module, names in names_by_module.items() for name in names}

    def load(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = getattr(import_module(f"{package}.{modules[name]}"), name)
        setattr(sys.modules[package], name, value)
        return value

    return load
