"""Families in typed formulas. Each is read from its constructor's signature, so a new family needs no entry here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from inspect import Parameter, signature
from typing import Any

from sympy import Symbol

from symrisk.errors import ModelError
from symrisk.formula.names import folded, key_of, suggestion
from symrisk.formula.reading import Call, Formula
from symrisk.formula.scope import NewNames
from symrisk.model import families
from symrisk.model.families import Family

_SHORT_NAMES = {
    "AnyDistribution": "Any",
    "Bernoulli": "Ber Bern",
    "BetaBinomial": "BetaBin",
    "Binomial": "Bin Binom",
    "ChiSquared": "Chi2 ChiSq ChiSquare",
    "DiscreteUniform": "DUnif DiscreteUnif",
    "Exponential": "Exp Expo Expon",
    "FisherF": "F",
    "Gamma": "Ga Gam",
    "Geometric": "Geo Geom",
    "Hypergeometric": "HGeom Hypergeom",
    "InverseGamma": "InvGamma",
    "InverseGaussian": "InvGaussian Wald",
    "Laplace": "DoubleExponential",
    "LogNormal": "LN LogN",
    "NegativeBinomial": "NB NBin NegBin NegBinom",
    "Normal": "N Norm Gaussian",
    "Poisson": "Po Poi Pois",
    "StudentT": "t Student",
    "Uniform": "U Unif",
}
#: Other keywords for a parameter, each tried in turn against those that the family has.
_KEYWORDS = {
    "variance": ("var",),
    "sigma2": ("var",),
    "std": ("sd",),
    "sigma": ("sd",),
    "mean": ("mu", "lam"),
    "rate": ("lam",),
    "lambda": ("lam",),
    "location": ("loc", "mu"),
    "n": ("m",),
    "size": ("m", "r"),
    "prob": ("p",),
    "alpha": ("a", "shape"),
    "beta": ("b",),
}
_VARIABLES = ("x", "theta")
_SETS = ("support", "window", "interval", "points")


def _by_name() -> dict[str, type[Family]]:
    public = (getattr(families, name) for name in families.__all__)
    return {
        one.__name__: one for one in public if isinstance(one, type) and issubclass(one, Family) and one is not Family
    }


_FAMILIES = _by_name()
_BY_WORD = {
    folded(word): one for name, one in _FAMILIES.items() for word in (name, *_SHORT_NAMES.get(name, "").split())
}


def family_named(name: str) -> type[Family] | None:
    return _BY_WORD.get(folded(name))


def read_family(formula: Formula) -> Family:
    call = formula.call()
    if call is None:
        raise formula.error(
            f"A family with its parameters, such as Normal(mu, sd=sigma), is needed here, not {formula.text}."
        )
    family = family_named(call.name)
    if family is None:
        otherwise = f"The families are {', '.join(sorted(_FAMILIES))}."
        raise formula.error(f"There is no family {call.name}. {suggestion(call.name, _FAMILIES, otherwise)}")
    with formula.blamed():
        return _construct(family, call)


def _construct(family: type[Family], call: Call) -> Family:
    if family is families.Uniform and call.formula.parts[0].tokens[0] == "{":
        raise ModelError("Braces suggest a discrete law. Write DiscreteUniform(a, b), or Uniform(a, b) for a density.")
    if family is families.LogNormal and "mean" in map(str.lower, call.keywords):
        raise ModelError("LogNormal takes the mean and the spread of the logarithm: write LogNormal(mu, var=v).")
    shape = signature(family)
    arguments = list(call.arguments)
    is_by_mean = family is families.Exponential and [word.lower() for word in call.keywords] == ["mean"]
    keywords = {"scale" if is_by_mean else _keyword(family, word, one): one for word, one in call.keywords.items()}
    if len(keywords) < len(call.keywords):
        raise ModelError(f"One parameter of {family.__name__} is given twice.")
    is_unnamed = {"sd", "var"} <= shape.parameters.keys() and len(arguments) == 2 and not keywords
    if is_unnamed and (_has_square(arguments[1]) or call.scope.is_variance(arguments[1].number())):
        keywords["var"] = arguments.pop()
    try:
        bound = shape.bind(*arguments, **keywords)
    except TypeError:
        raise ModelError(f"Write {_usage(family)}. Decimals are written with a point: 0.5.") from None
    scope = call.scope
    for name in _VARIABLES:
        if (variable := bound.arguments.get(name)) is not None:
            if variable.name is None:
                raise variable.error(f"The name of the density's variable is needed here: write {_usage(family)}.")
            scope = scope.binding({variable.name: Symbol(variable.name)})
    if scope.new_names is NewNames.ANY and (chance := bound.arguments.get("p")) and chance.name == "pi":
        scope.symbols.setdefault("pi", Symbol("pi"))  # 3.14... is no probability
    for name, given in bound.arguments.items():
        read = _reader(name)
        bound.arguments[name] = (
            tuple(one.number() for one in given) if isinstance(given, tuple) else read(replace(given, scope=scope))
        )
    return family(*bound.args, **bound.kwargs)


def _keyword(family: type[Family], word: str, argument: Formula) -> str:
    names = [name for name, one in signature(family).parameters.items() if one.kind is not Parameter.VAR_POSITIONAL]
    for name in (word.lower(), *_KEYWORDS.get(key_of(word.lower()), ())):
        if name in names:
            return name
    raise argument.error(f"{family.__name__} takes no {word}=. {suggestion(word, names, f'Write {_usage(family)}.')}")


def _reader(parameter: str) -> Callable[[Formula], Any]:
    if parameter in _SETS:
        return Formula.set
    return read_family if parameter == "family" else _number_or_table


def _number_or_table(formula: Formula) -> Any:
    rows = formula.parts if formula.kind == "group" else []
    if not rows or any(row.kind != "pair" for row in rows):
        return formula.number()
    table = {_component(key): weight.number() for key, weight in (row.parts for row in rows)}
    if len(table) < len(rows):
        raise formula.error("One entry of this table is given twice.")
    return table


def names_a_family(formula: Formula) -> bool:
    """Whether a formula that could be a number or a law is a law."""
    call = formula.call()
    return call is not None and family_named(call.name) is not None and call.name not in ("exp", "ln", "binom")


def _component(formula: Formula) -> Any:
    return read_family(formula) if names_a_family(formula) else formula.number()


def _has_square(formula: Formula) -> bool:
    """Whether a square is written out, as in σ², σ²/n or σ² + τ², and not under a root."""
    if formula.kind == "power":
        return formula.parts[1].value() == 2
    return formula.kind in ("sum", "term", "product", "fraction", "group") and any(map(_has_square, formula.parts))


def _usage(family: type[Family]) -> str:
    parameters = [one for one in signature(family).parameters.values() if one.kind is not Parameter.VAR_POSITIONAL]
    spelled = (f"{one.name}=..." if one.kind is Parameter.KEYWORD_ONLY else one.name for one in parameters)
    return f"{family.__name__}({', '.join(spelled)})"
