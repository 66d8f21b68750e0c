"""Tries one link at the points where its conditions hold."""

from dataclasses import replace

from sympy import And, Eq, Integral, Rational

from symrisk import Observation, SymriskError
from symrisk.model.atoms import has_data, sources_of
from symrisk.numeric.arrays import CannotTell
from symrisk.numeric.effort import CAREFUL, QUICK
from tests.problems.audit.points import draws_exist, free_variables, trial_values
from tests.problems.audit.printing import reads_back
from tests.problems.audit.relations import test_for

#: A link must agree at so many points, and in each of its cases. One that needs no quadrature is tried at more.
POINTS_NEEDED, _POINTS_IF_CHEAP = 2, 4


class Disagreement(Exception):
    pass


class Trial:
    def __init__(self, reader, points, conditions):
        self._reader, self._points, self._conditions = reader, points, conditions
        #: For each formula, whether its LaTeX has the same value; ``None`` if that could not be read.
        self.read_back = {}

    def confirm(self, link):
        """Raises ``Disagreement`` at the first point that refutes it, and ``CannotTell`` if too few confirm it."""
        agreed, seen, reason = 0, set(), "too few points meet its conditions"
        wanted = _POINTS_IF_CHEAP if self._is_cheap(link) else POINTS_NEEDED
        cases = [case for case in link.cases - {link.case} if not has_data(case)]
        for turn, start in enumerate(self._points):
            try:
                if (placed := self._placed(link, start, turn)) is None:
                    continue
                here, point = placed
                case = frozenset(one for one in cases if self._reader.holds(one, point))
                if agreed < wanted or case not in seen:
                    self._try(here, point)
                    agreed, seen = agreed + 1, seen | {case}
            except (CannotTell, SymriskError) as error:
                reason = str(error)
            if agreed >= wanted and not any(one.free_symbols for one in cases):
                break
        if agreed < POINTS_NEEDED:
            raise CannotTell(reason)

    def _try(self, link, point):
        test = test_for(self._reader, link)
        if not test(point) and not self._on_second_thoughts(test, point):
            raise Disagreement(f"it fails at {point}")
        if link.right not in self.read_back:
            self.read_back[link.right] = reads_back(self._reader, link.right, point)
            if self.read_back[link.right] is False:
                raise Disagreement("its right side is printed as something else")

    def _on_second_thoughts(self, test, point):
        """With other nodes, and with exact arithmetic in place of doubles."""
        self._reader.effort = CAREFUL
        try:
            return test(point)
        except CannotTell:
            return False
        finally:
            self._reader.effort = QUICK

    def _placed(self, link, start, turn):
        """The link with a number for each free index, and the point with a value for each of its other variables."""
        reader, sides = self._reader, (link.left, link.right)
        extra = trial_values(free_variables(reader, sides, start), turn)
        supposed = {one.lhs: one.rhs for one in And.make_args(link.case) if one.is_Equality and one.rhs.is_Rational}
        point = start | extra | {key: value for key, value in supposed.items() if key in reader.problem.prior}
        for variable in extra.keys() & reader.observed.keys():
            point[variable] = Rational(f"{reader.number(reader.observed[variable], point).value:.14g}")
        indices = {one: point[one] for one in extra if one.is_integer and one not in reader.observed}
        left, right = (side.subs(indices) for side in sides) if indices else sides
        facts = [self._conditions, link.step.conditions, draws_exist([left, right])]
        if not link.case.has(Eq):  # a case such as n = 1 is worked without the variables that it has no use for
            laws = [one.family for one in sources_of(left, right) if isinstance(one, Observation)]
            facts += [fact for law in (*laws, *reader.problem.prior.values()) for fact in law.constraints]
        is_outside = any(reader.holds(fact, point) is False for whole in facts for fact in And.make_args(whole))
        return (
            None if is_outside or not reader.holds(link.case, point) else (replace(link, left=left, right=right), point)
        )

    def _is_cheap(self, link):
        reader = self._reader
        if link.relation != "=" or reader.problem.is_vector or reader.problem.question == "method_of_moments":
            return False
        try:
            return not any(reader.plain(side).has(Integral) for side in (link.left, link.right))
        except CannotTell:
            return False
