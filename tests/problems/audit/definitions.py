"""The only links that are not tested: those that introduce a name. Its later uses are read through them."""

from sympy import And, Eq, MatrixSymbol, Symbol

from symrisk import Observation
from symrisk.algebra.matrices.nodes import Named
from symrisk.model.atoms import Datum, has_data, substitute
from symrisk.steps import Probability
from tests.problems.audit.densities import PRIOR
from tests.problems.audit.moments import draw_in_step
from tests.problems.audit.optima import SUFFICIENT, property_of
from tests.problems.audit.tables import is_a

#: The labels that are mere letters: a sufficient statistic, a function g or h, and a rule that is proposed.
_LETTERS = rf"{SUFFICIENT}|[gh]\([#\d, ]+\)|\\delta\^\{{\*\}}"


def introduces(reader, link):
    """Whether the link introduces a name, which the reader then knows."""
    name, meaning, problem = link.left, link.right, reader.problem
    if link.relation == "~" and not link.is_in_chain and name in problem.unknown:
        reader.problem = problem.but(prior={**problem.prior, name: meaning})
        return True
    if link.relation == "propto":
        return is_a(name, PRIOR) and not problem.prior and link.step.reason.template.endswith("improper prior")
    if link.relation != "=" or (link.is_in_chain and name != link.step.subject):
        return False
    if (link.lead or "").endswith("hold "):
        return is_new_symbol(reader, meaning)
    if _is_new_variable(reader, name):
        reader.name(name, meaning)
        return True
    if link.is_in_chain and "tends in law" in link.step.reason.template:
        return _introduces_on_the_right(reader, link)
    is_letter = is_a(name, _LETTERS) and not property_of(reader, name)
    if (is_letter or is_new_symbol(reader, name)) and name not in reader.names and not meaning.has(name):
        reader.name(name, meaning)
        return True
    return False


def note_letters(reader, step):
    """Those that a sentence introduces in words."""
    reader.observed |= _values_of_data(reader, step)
    if step.reason.template.startswith("A new draw {}") and len(reader.problem.sources) == 1:
        name = step.reason.formulas[0]
        reader.name(name, Observation(name.name, reader.problem.sources[0].family))


def _values_of_data(reader, step):
    """The letters that stand for a value of some statistic, and so range over its support and no further."""
    words, formulas = step.reason.template, step.reason.formulas
    if "hold {} fixed" in words:
        return {one.rhs: one.lhs for one in formulas if isinstance(one, Eq)}
    if words.startswith("For {} the joint density of {} and {}"):
        return dict(zip(step.subject.args[1:], formulas[1:], strict=False))
    if isinstance(step.subject, Probability) and words.startswith("Inside the support"):
        return dict(sorted(bound.args, key=has_data) for bound in And.make_args(step.subject.args[0]))
    functions = (one.lhs for one in formulas if isinstance(one, Eq) and is_a(one.lhs, r"F\(#1\)"))
    return {one.args[1]: draw_in_step(reader) for one in functions}


def is_new_symbol(reader, part):
    return isinstance(part, Symbol | MatrixSymbol) and not isinstance(part, Datum | Named) and part not in reader.given


def _is_new_variable(reader, part):
    taken = {source.name for source in reader.problem.sources}
    return isinstance(part, Observation) and part.name not in taken and part not in reader.variables


def _introduces_on_the_right(reader, link):
    """X₍₁₎ = θG/n defines G."""
    new = [one for one in link.right.free_symbols if is_new_symbol(reader, one) and one not in reader.names]
    if len(new) != 1 or (slope := link.right.diff(new[0])).has(new[0]):
        return False
    reader.name(new[0], (link.left - substitute(link.right, {new[0]: 0})) / slope)
    return True
