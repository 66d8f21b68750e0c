"""Switches the engine off, to show that the checker stands alone."""

import sys
from contextlib import contextmanager
from functools import cache

import pytest

RULES = ("symrisk.probability", "symrisk.inference", "symrisk.decision")


def refuse(*args, **options):
    raise AssertionError("the checker used a symbolic rule")


@contextmanager
def switched_off(*packages):
    """Every function and class of these packages raises, under whatever name it was imported."""
    modules = tuple(module for name, module in list(sys.modules.items()) if name.startswith("symrisk"))
    with pytest.MonkeyPatch.context() as patch:
        for module in modules:
            for name in _names_from(packages, module):
                patch.setitem(vars(module), name, refuse)
        yield


@cache
def _names_from(packages, module):
    members = vars(module).items()
    return [name for name, one in members if callable(one) and str(getattr(one, "__module__", "")).startswith(packages)]
