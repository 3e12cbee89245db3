"""One adapter file for each method. Each imports its program only when it runs."""

import pkgutil
from functools import cache
from importlib import import_module

from coalhmm.bench.method import Method


@cache
def known_methods() -> dict[str, Method]:
    modules = [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    found = [value for module in modules for value in vars(module).values() if isinstance(value, Method)]
    return {method.name: method for method in found}
