"""Find the modules of a package, so that a peer or a benchmark is added as one file."""

import pkgutil
from importlib import import_module
from types import ModuleType


def module_names(package: str) -> list[str]:
    return [module.name for module in pkgutil.iter_modules(import_module(package).__path__)]


def modules(package: str) -> list[ModuleType]:
    """In the order of their `ORDER`."""
    found = [import_module(f"{package}.{name}") for name in module_names(package)]
    return sorted(found, key=lambda module: module.ORDER)
