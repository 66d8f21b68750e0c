"""Losses. Each is called as ``loss(theta, action)``, where ``theta`` is the value of the target."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from sympy import Abs, Add, And, Basic, Eq, Expr, Integral, Lambda, Max, Piecewise, S, Sum, Symbol, exp, log
from sympy.logic.boolalg import Boolean

from symrisk.algebra.rewriting import square_of
from symrisk.errors import ModelError
from symrisk.model.atoms import substitute
from symrisk.model.families import Family, as_family
from symrisk.model.families.base import NONZERO, POSITIVE, VARIABLE, Allowed, require
from symrisk.model.inputs import as_expression, as_sympy


class _Slot(Symbol):
    """A bound variable of a stored loss. No symbol of the user's equals it."""


TRUTH, ACTION = _Slot("theta", real=True), _Slot("a", real=True)
_LEVEL = Allowed("strictly between 0 and 1", lambda value: And(value > 0, value < 1))


class Loss(Basic):
    """A function L(θ, a) of the target's value and the action."""

    words = "the given loss"
    #: Known to be non-negative, so that a risk that is not finite is infinite.
    is_nonnegative = True

    @classmethod
    def _from_args(cls, *args: Basic) -> Self:
        return Basic.__new__(cls, *args)

    @property
    def func(self) -> Callable[..., Self]:
        return type(self)._from_args

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return self.func, self.args

    def __call__(self, theta: Expr, action: Expr) -> Expr:
        raise NotImplementedError

    @property
    def constraints(self) -> tuple[Boolean, ...]:
        return ()

    @property
    def free_symbols(self) -> set[Basic]:
        return super().free_symbols - {TRUTH, ACTION}

    def about(self, target: Expr) -> Loss:
        """The loss once its target is known."""
        return self


class SquaredLoss(Loss):
    """(a − θ)², or ‖a − θ‖² for vectors."""

    words = "squared error loss"

    def __new__(cls) -> Self:
        return cls._from_args()

    def __call__(self, theta: Expr, action: Expr) -> Expr:
        error = action - theta
        return (error.T * error)[0, 0] if error.is_Matrix else square_of(error)


class AbsoluteLoss(Loss):
    """|a − θ|."""

    words = "absolute error loss"

    def __new__(cls) -> Self:
        return cls._from_args()

    def __call__(self, theta: Expr, action: Expr) -> Expr:
        return Abs(action - theta)


class ZeroOneLoss(Loss):
    """1 if a ≠ θ, else 0."""

    words = "zero-one loss"

    def __new__(cls) -> Self:
        return cls._from_args()

    def __call__(self, theta: Expr, action: Expr) -> Expr:
        return Piecewise((0, Eq(action, theta)), (1, True))


class SteinLoss(Loss):
    """a/θ − log(a/θ) − 1."""

    words = "Stein's loss"

    def __new__(cls) -> Self:
        return cls._from_args()

    def __call__(self, theta: Expr, action: Expr) -> Expr:
        return action / theta - log(action / theta) - 1


class _TunedLoss(Loss):
    """A loss with one constant."""

    allowed: Allowed

    @classmethod
    def _from_args(cls, *args: Basic) -> Self:
        require(args[0], cls.allowed, f"The constant of {cls.__name__}")
        return super()._from_args(*args)

    @property
    def constraints(self) -> tuple[Boolean, ...]:
        return (self.allowed.holds(self.args[0]),)


class LpLoss(_TunedLoss):
    """|a − θ|ᵖ."""

    words = "power loss"
    allowed = POSITIVE

    def __new__(cls, p: Any) -> Self:
        return cls._from_args(as_expression(p, "the power"))

    def __call__(self, theta: Expr, action: Expr) -> Expr:
        return Abs(action - theta) ** self.args[0]


class LinexLoss(_TunedLoss):
    """exp(c(a − θ)) − c(a − θ) − 1."""

    words = "LINEX loss"
    allowed = NONZERO

    def __new__(cls, c: Any) -> Self:
        return cls._from_args(as_expression(c, "the asymmetry"))

    def __call__(self, theta: Expr, action: Expr) -> Expr:
        scaled = self.args[0] * (action - theta)
        return exp(scaled) - scaled - 1


class QuantileLoss(_TunedLoss):
    """τ(θ − a)₊ + (1 − τ)(a − θ)₊."""

    words = "quantile loss"
    allowed = _LEVEL

    def __new__(cls, tau: Any) -> Self:
        return cls._from_args(as_expression(tau, "the level"))

    def __call__(self, theta: Expr, action: Expr) -> Expr:
        (tau,) = self.args
        return tau * Max(theta - action, 0) + (1 - tau) * Max(action - theta, 0)


class WeightedSquaredLoss(Loss):
    """w(θ)(a − θ)², with the weight given as ``Lambda(theta, w)``."""

    words = "weighted squared error loss"
    is_nonnegative = False  # the weight is the user's

    def __new__(cls, weight: Any) -> Self:
        weight = as_sympy(weight, "the weight")
        if not isinstance(weight, Lambda) or len(weight.variables) != 1:
            raise ModelError(
                "Give the weight as a function of the target: WeightedSquaredLoss(Lambda(theta, 1/theta))."
            )
        return cls._from_args(weight(TRUTH))

    def weight(self, theta: Expr) -> Expr:
        return substitute(self.args[0], {TRUTH: theta})

    def __call__(self, theta: Expr, action: Expr) -> Expr:
        return self.weight(theta) * SquaredLoss()(theta, action)


class KLLoss(Loss):
    """One draw's Kullback–Leibler divergence from the true law to the one with ``parameter`` at the action."""

    words = "Kullback–Leibler loss"

    def __new__(cls, family: Any, *, parameter: Any = None) -> Self:
        family = as_family(family, "the family of KLLoss")
        loss = cls._from_args(family)
        return loss if parameter is None else loss.about(as_expression(parameter, "the parameter"))

    def about(self, target: Expr) -> Self:
        family = self.args[0]
        if family.has(TRUTH):
            return self
        scale, power = target.as_coeff_Mul()
        symbol, exponent = power.as_base_exp()
        if not (exponent.is_Rational and symbol in family.free_symbols):
            raise ModelError(
                f"{target} is not a parameter of {family}. Name the one that is estimated with parameter=."
            )
        return self._from_args(family.xreplace({symbol: (TRUTH / scale) ** (1 / exponent)}))

    @property
    def family(self) -> Family:
        """The family, with ``TRUTH`` for the parameter."""
        return self.args[0]

    def __call__(self, theta: Expr, action: Expr) -> Expr:
        """The defining integral or sum, unevaluated."""
        if not self.family.has(TRUTH):
            return self.about(theta)(theta, action)
        x, terms = _Slot("x", real=True), []
        moves = self.family.support.has(TRUTH)
        for piece in self.family.pieces(VARIABLE):
            at = piece.lower if piece.kind == "point" else x
            true, fitted = (self.family.density if moves else self.family.formula)(at), self.family.formula(at)
            term = substitute(fitted, {TRUTH: theta}) * log(
                substitute(fitted, {TRUTH: theta}) / substitute(true, {TRUTH: action})
            )
            ends = (x, *(substitute(end, {TRUTH: theta}) for end in (piece.lower, piece.upper)))
            terms.append(term if piece.kind == "point" else (Integral if piece.kind == "interval" else Sum)(term, ends))
        return Add(*terms)


class FormulaLoss(Loss):
    """The user's ``Lambda((theta, action), ...)``, stored in ``TRUTH`` and ``ACTION``."""

    is_nonnegative = False

    def __call__(self, theta: Expr, action: Expr) -> Expr:
        return substitute(self.args[0], {TRUTH: S(theta), ACTION: S(action)})


def as_loss(value: Any, target: Expr) -> Loss:
    if value is None:
        return SquaredLoss()
    if isinstance(value, type) and issubclass(value, Loss):
        raise ModelError(f"Call the loss: write loss={value.__name__}(...), not loss={value.__name__}.")
    loss = as_sympy(value, "the loss") if isinstance(value, Basic | str) else value
    if isinstance(loss, Lambda) and len(loss.variables) == 2:
        if all(variable.is_Matrix for variable in loss.variables):
            from symrisk.model.vectors.losses import MatrixLoss  # which subclasses Loss

            return MatrixLoss._from_args(loss)
        return FormulaLoss._from_args(substitute(loss.expr, dict(zip(loss.variables, (TRUTH, ACTION), strict=True))))
    if not isinstance(loss, Loss):
        raise ModelError("The loss must be one such as AbsoluteLoss(), or a sympy Lambda((theta, action), expression).")
    return loss.about(target)
