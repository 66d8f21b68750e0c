"""Statistical decision theory in closed form, with worked steps and an independent numeric check."""

import importlib as _importlib
import pkgutil as _pkgutil

from symrisk import questions as _questions
from symrisk.errors import ModelError, NoClosedForm, OutOfTime, SymriskError, SymriskWarning, Undecided, UndefinedError
from symrisk.model import families as _families
from symrisk.model.data import Observation, Sample
from symrisk.model.evaluation import evaluate, specialize
from symrisk.model.losses import (
    AbsoluteLoss,
    KLLoss,
    LinexLoss,
    LpLoss,
    QuantileLoss,
    SquaredLoss,
    SteinLoss,
    WeightedSquaredLoss,
    ZeroOneLoss,
)
from symrisk.questions.derivation import Derivation

__all__ = [name for name in dir() if name[0].isupper()] + ["evaluate", "specialize"]

_modules = [f"symrisk.questions.{module.name}" for module in _pkgutil.iter_modules(_questions.__path__)]
for _name in [_families.__name__, *_modules, "symrisk.homework"]:
    try:
        _module = _importlib.import_module(_name)
    except Exception as _error:
        print(f"symrisk: {_name} does not import: {_error!r}")
        continue
    for _public in set(getattr(_module, "__all__", ())) - {"as_family", "Piece"}:
        globals()[_public] = getattr(_module, _public)
        __all__.append(_public)
