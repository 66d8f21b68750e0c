"""Where each notation finds its meaning."""

import re

from symrisk.steps import Label


class Table:
    """Functions for notation, each found by a class or by a pattern for a label's template."""

    def __init__(self):
        self._entries = []

    def __call__(self, *kinds):
        def register(function):
            self._entries += [(kind, function) for kind in kinds]
            return function

        return register

    def get(self, part):
        return next((function for kind, function in self._entries if is_a(part, kind)), None)


def is_a(part, kind):
    if isinstance(kind, str):
        return isinstance(part, Label) and re.fullmatch(kind, part.template) is not None
    return isinstance(part, kind)


#: ``(reader, part)`` gives the ordinary expression that the notation abbreviates.
abbreviates = Table()
#: ``(reader, part, point)`` gives the notation's number.
means = Table()
