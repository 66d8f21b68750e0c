"""Losses in typed formulas: a name such as ``absolute`` or ``linex(c)``, or a formula in ``a`` and the target."""

from __future__ import annotations

import re
from typing import Any

from sympy import Dummy, Expr, Lambda, Symbol

from symrisk.errors import ModelError
from symrisk.formula.names import folded, is_letter, suggestion
from symrisk.formula.reading import Call, Formula
from symrisk.model import losses
from symrisk.model.losses import Loss
from symrisk.questions.typed.data import DataScope
from symrisk.questions.typed.laws import read_family

_PLAIN = {
    **dict.fromkeys(("squared", "square", "quadratic", "l2"), losses.SquaredLoss),
    **dict.fromkeys(("absolute", "abs", "l1"), losses.AbsoluteLoss),
    **dict.fromkeys(("zeroone", "01"), losses.ZeroOneLoss),
    **dict.fromkeys(("stein", "steins"), losses.SteinLoss),
}
_TUNED = {"linex": losses.LinexLoss, "quantile": losses.QuantileLoss, "lp": losses.LpLoss}
_WEIGHTED, _KL = ("weighted", "weightedsquared"), ("kl", "kullbackleibler")
_NAMES = ("squared", "absolute", "zero_one", "stein", "kl", "linex(c)", "quantile(tau)", "lp(p)", "weighted(w)")


def loss_named(text: str, scope: DataScope) -> Loss | None:
    """The loss that ``text`` names, if it is one with no constant: ``absolute``, ``0-1``, ``Stein's loss``."""
    word = _word(text) if re.fullmatch(r"[\w\s'’“”\"–-]+(\(\s*\))?\s*", text) else ""
    if word in _KL:
        if len(scope.sources) != 1:
            raise ModelError("With several samples, say whose divergence the loss is, as in kl(Normal(mu, 1)).")
        return losses.KLLoss(scope.sources[0].family)
    return _PLAIN[word]() if word in _PLAIN else None


def read_loss(formula: Formula, scope: DataScope, target: Expr | None, action: str | None = None) -> Any:
    with formula.blamed():
        if (named := loss_named(formula.text, scope)) is not None:
            return named
        if (call := formula.call()) and _word(call.name) in (*_TUNED, *_WEIGHTED, *_KL):
            return _with_constant(call, target)
        word = formula.name or (call and not scope.function(call.name) and call.name)
        if word and (not is_letter(word) or not scope.knows(word)) and word != "a":
            otherwise = f"Use a formula in a and the target, or one of {', '.join(_NAMES)}."
            raise ModelError(f"There is no loss {word}. {suggestion(word, _NAMES, otherwise)}")
        return _from_formula(formula, target, action)


def _word(name: str) -> str:
    return folded(name).removesuffix("loss").removesuffix("error")


def _with_constant(call: Call, target: Expr | None) -> Loss:
    word = _word(call.name)
    if word in _KL:
        call.require(1, 1, "parameter")
        named = {key: formula.number() for key, formula in call.keywords.items()}
        return losses.KLLoss(read_family(call.arguments[0]), **named)
    given = [*call.arguments, *call.keywords.values()]
    if len(given) != 1:
        raise ModelError(f"{call.name} takes one argument.")
    if word in _TUNED:
        return _TUNED[word](given[0].number())
    truth = Dummy("theta")
    return losses.WeightedSquaredLoss(Lambda(truth, _in_truth(given[0].number(), truth, target)))


def _from_formula(formula: Formula, target: Expr | None, letter: str | None) -> Lambda:
    truth, action = Dummy("theta"), Dummy("a")
    letter = letter or ("action" if "action" in formula.names() else "a")
    if target is not None and letter in map(str, target.free_symbols):
        raise ModelError("The target is itself named a. In this loss, write action for the action.")
    new = [Symbol(name) for name in ("d", "delta") if letter == "a" and not formula.scope.knows(name)]
    loss = formula.within(formula.scope.binding({letter: action})).number()
    for other in new if target is not None else ():
        if loss.has(other - target, target - other, other / target):
            raise ModelError(f"{other} looks like the action, which is written a, or action if a is a constant.")
    if not loss.has(action):
        raise ModelError("A loss depends on the action, which is written a, as in (a - theta)^2.")
    if target is not None and not loss.free_symbols & target.free_symbols:
        raise ModelError(f"This loss does not contain the target, {target}.")
    return Lambda((truth, action), _in_truth(loss, truth, target))


def _in_truth(expr: Expr, truth: Dummy, target: Expr | None) -> Expr:
    if target is None:
        raise ModelError('A loss is a function of the target. Add one to the problem, as in target = "theta".')
    return expr.subs(target, truth)
