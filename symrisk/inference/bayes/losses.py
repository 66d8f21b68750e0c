"""What a loss looks like as a function of the action: where it is defined, and whether it separates or has a kink."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import count

from sympy import Abs, Eq, Expr, Max, Ne, Piecewise, Pow, S, Symbol, default_sort_key, log, oo
from sympy.logic.boolalg import Boolean

from symrisk.algebra.bounds import linear_parts
from symrisk.algebra.domain import Domain
from symrisk.algebra.monotony import is_smooth
from symrisk.algebra.powers import split_logs
from symrisk.algebra.solving import branches
from symrisk.caching import cached_property
from symrisk.inference.bayes.updating import prior_ranges
from symrisk.model.atoms import substitute
from symrisk.model.sets import between
from symrisk.probability.context import Context
from symrisk.probability.kernel_form import linear_terms
from symrisk.probability.losses import loss_formula


@dataclass(frozen=True, eq=False)
class LossShape:
    """The loss of the problem in ``context``, in the parameters and the symbol ``action``."""

    context: Context

    @cached_property
    def action(self) -> Symbol:
        return self.context.fresh("a d u")

    @cached_property
    def formula(self) -> Expr:
        return self.at(self.context.problem.target, self.action)

    @cached_property
    def degree(self) -> int | None:
        """Its degree in the action, if it is a polynomial."""
        terms = self.separated or {}
        powers = [term.as_base_exp() if term != 1 else (self.action, S.Zero) for term in terms]
        is_polynomial = all(base == self.action and power.is_Integer and power >= 0 for base, power in powers)
        return max(int(power) for _, power in powers) if powers and is_polynomial else None

    @cached_property
    def states(self) -> Domain:
        """The facts, with the parameters where the prior puts them."""
        return self.context.domain.given(*prior_ranges(self.context))

    @cached_property
    def span(self) -> tuple[Expr, Expr]:
        """The actions for which the loss is defined: all reals, or as little as the target's own range."""
        a, target, states = self.action, self.context.problem.target, self.states.interior
        for lower, upper in ((-oo, oo), (S.Zero, oo), (S.Zero, S.One)):
            domain = states.given(between(a, lower, upper, True, True))
            forms = (formula for formula, _ in branches(self.formula, a))
            if states.proves(between(target, lower, upper)) and all(is_smooth(form, a, domain) for form in forms):
                return lower, upper
        return -oo, oo

    @cached_property
    def domain(self) -> Domain:
        return self.states.interior.given(between(self.action, *self.span, True, True))

    def is_positive_weight(self, g: Expr) -> bool:
        """At the prior's atoms too, since the data may leave no other mass."""
        has_atoms = any(not law.is_continuous for one, law in self.context.problem.prior.items() if g.has(one))
        return (self.states if has_atoms else self.domain).is_positive(g)

    def is_real_at(self, action: Expr) -> bool:
        """False if the loss of this action takes a root or a logarithm of a negative number."""
        inner = [part.args[0] for part in self.formula.atoms(log, Pow) if not (part.is_Pow and part.exp.is_integer)]
        return not any(self.states.interior.is_negative(part.xreplace({self.action: action})) for part in inner)

    def tidy(self, expr: Expr) -> Expr:
        return Context(self.context.problem, self.domain).tidy(expr)

    @cached_property
    def separated(self) -> dict[Expr, Expr] | None:
        """The loss as ``{function of the action: function of the parameters}``, to be multiplied and added."""
        terms = linear_terms(self.formula, self.action, self.domain)
        return terms if all(term.free_symbols.isdisjoint(self.context.problem.prior) for term in terms) else None

    @cached_property
    def slopes(self) -> tuple[Expr, Expr] | None:
        """The cost of each unit too low and of each unit too high, if the loss is linear on both sides."""
        a, target = self.action, self.context.problem.target
        found = []
        for error in (target - a, a - target):
            side = self.domain.given(error > 0)
            slope = Context(self.context.problem, side).tidy(side.refine(self.formula) / error)
            if a in slope.free_symbols:
                return None
            found.append(slope)
        return found[0], found[1]

    @cached_property
    def scale(self) -> Expr | None:
        """A strictly monotone h(a), if the loss is a positive multiple of |h(a) − h(θ)|."""
        a, target = self.action, self.context.problem.target
        price, size = self.formula.as_independent(a, *self.context.problem.prior, as_Add=False)
        if not isinstance(size, Abs) or not self.domain.is_positive(price):
            return None
        rest, h = split_logs(size.args[0], self.domain).as_independent(a, as_Add=True)
        if h.has(*self.context.problem.prior) or not is_smooth(h, a, self.domain):
            return None
        is_atomic = any(not law.is_continuous for one, law in self.context.problem.prior.items() if rest.has(one))
        if is_atomic and not all(is_smooth(rest, one, self.states) for one in self.context.problem.prior):
            return None  # h may be infinite at an atom
        is_difference = self.tidy(split_logs(rest + h.xreplace({a: target}), self.domain)) == 0
        return h if is_difference and self.domain.signs(h.diff(a)) in ({1}, {-1}) else None

    @cached_property
    def of_distance(self) -> tuple[Symbol, Expr] | None:
        """A symbol for |a − θ|, and the loss in it, if the loss is a function of that alone."""
        truth = self.context.fresh("t", self.formula)
        u = self.context.fresh("u", self.formula, truth, positive=True)
        above, below = (self.context.tidy(self.at(truth, truth + side * u)) for side in (1, -1))
        is_one = above == below and above.free_symbols.isdisjoint({truth, *self.context.problem.prior})
        return (u, above) if is_one else None

    @cached_property
    def grows_with_distance(self) -> bool:
        """Whether the loss is a function of |a − θ| that never decreases."""
        if self.of_distance is None or self.formula.has(oo):
            return False
        (u, above), domain = self.of_distance, self.context.domain
        more = self.context.fresh("h", self.formula, u, positive=True)
        if is_smooth(above, u, domain):
            return domain.is_nonnegative(above.diff(u))
        return _is_rising_step(above, u, domain) or domain.is_nonnegative(above.xreplace({u: u + more}) - above)

    @cached_property
    def listed_actions(self) -> list[Expr] | None:
        """The actions of a testing problem: those that the loss names, or 0 and 1 if it is linear in the action."""
        a = self.action
        tests = [test for test in self.formula.atoms(Eq, Ne) if a in test.free_symbols]
        if tests and a not in substitute(self.formula, dict.fromkeys(tests, Symbol("holds"))).free_symbols:
            return self._named_in(tests)
        is_linear = all(
            a not in case.free_symbols and linear_parts(form, a) for form, case in branches(self.formula, a)
        )
        return [S.Zero, S.One] if is_linear and a in self.formula.free_symbols else None

    def _named_in(self, tests: list[Boolean]) -> list[Expr] | None:
        named = set()
        for test in tests:
            line = linear_parts(test.lhs - test.rhs, self.action)
            if line is None or not line[0].is_number or not line[1].free_symbols.isdisjoint(self.context.problem.prior):
                return None
            named.add(-line[1] / line[0])
        named |= {S.Zero, S.One} if named <= {S.Zero, S.One} else set()
        is_numbered = all(one.is_number for one in named)
        spare = next(S(k) for k in count() if k not in named) if is_numbered else Max(*named) + 1
        named |= {spare} if self._has_own_case(spare, named) else set()
        return sorted(named, key=default_sort_key) if len(named) > 1 else None

    def _has_own_case(self, spare: Expr, named: set[Expr]) -> bool:
        """Whether the loss has a finite case that no named action meets: an "otherwise", such as to abstain."""
        for cases in self.formula.atoms(Piecewise):
            rest = S.true
            for value, condition in cases.args:
                own, rest = rest & condition, rest & ~condition
                is_met = (self.states.decide(own.xreplace({self.action: one})) is not False for one in (spare, *named))
                if value is not oo and next(is_met) and not any(is_met):
                    return True
        return False

    def at(self, truth: Expr, action: Expr) -> Expr:
        loss = self.context.once("loss formula", lambda: loss_formula(self.context))
        return substitute(loss.expr, dict(zip(loss.variables, (truth, action), strict=True)))


def _is_rising_step(loss: Expr, u: Symbol, domain: Domain) -> bool:
    if not isinstance(loss, Piecewise) or len(loss.args) != 2 or any(value.has(u) for value, _ in loss.args):
        return False
    (first, test), (second, _) = loss.args
    if not test.is_Relational or test.rel_op in ("==", "!="):
        return False
    margin = test.gts - test.lts
    return (
        is_smooth(margin, u, domain)
        and domain.is_nonnegative(margin.diff(u) * (first - second))
        and domain.is_nonzero(margin.diff(u))
    )
