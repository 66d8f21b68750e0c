"""Questions about predicting a response from inputs.

Their joint ``law`` is a dict of plain symbols, in which one family may depend on the others:
``{x: Uniform(0, 1), y: Normal(a + b*x, var=sigma**2)}``.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Unpack

from sympy import Basic, Expr, IndexedBase, S, Symbol, Tuple

from symrisk.decision.prediction import errors, forms, learning, optimal
from symrisk.errors import ModelError
from symrisk.model.data import Sample
from symrisk.model.families import Improper
from symrisk.model.inputs import as_expression, as_list, as_symbol
from symrisk.model.vectors.estimators import regression_of
from symrisk.model.vectors.inputs import as_column, plain_list
from symrisk.questions.asking import Options, ask
from symrisk.questions.derivation import Derivation, plain
from symrisk.questions.oracles import Oracles

__all__ = [
    "empirical_risk_minimizer",
    "generalization_error",
    "learning_error",
    "optimal_predictor",
    "prediction_error",
]

checks = Oracles("prediction")


def generalization_error(f: Any, y: Any, law: Any, *, loss: Any = None, **options: Unpack[Options]) -> Derivation:
    """E[loss(y, f)] on a new pair, for one fixed predictor ``f``, an expression in the inputs."""
    y = _response(y, law)
    _require_predictor(f, y)
    rule, oracle = errors.generalization_error, checks.GENERALIZATION_ERROR
    return ask("generalization_error", rule, oracle, options, f, target=y, loss=loss, prior=law)


def optimal_predictor(
    y: Any, law: Any, *, loss: Any = None, form: Any = None, coefficients: Any = None, **options: Unpack[Options]
) -> Derivation:
    """The predictor of least generalisation error; with ``form`` and its ``coefficients``, the best of that form."""
    y, particulars = _response(y, law), {}
    if form is not None or coefficients is not None:
        particulars = {"form": _require_predictor(form, y), "coefficients": _coefficients(coefficients, law)}
    rule, oracle = optimal.optimal_predictor, checks.OPTIMAL_PREDICTOR
    return ask("optimal_predictor", rule, oracle, options, target=y, loss=loss, prior=law, **particulars)


def empirical_risk_minimizer(
    form: Any, coefficients: Any, y: Any, training: Any, *, n: Any = None, **options: Unpack[Options]
) -> Derivation:
    """The predictor of this form with the least squared error on the ``training`` data; see ``.coefficients`` too.

    ``training`` maps the inputs and ``y`` to lists, or to ``IndexedBase`` sequences or samples of length ``n``.
    """
    y = _response(y, training)
    columns = {as_symbol(key, "a key of the training data"): _column(values, key) for key, values in training.items()}
    samples = [one for one in columns.values() if isinstance(one, Sample)]
    sizes = {S(len(one)) for one in columns.values() if isinstance(one, Tuple)} | {one.size for one in samples}
    sizes |= set() if n is None else {as_expression(n, "n")}
    if len(sizes) != 1 or len({isinstance(one, Tuple) for one in columns.values()}) != 1:
        raise ModelError("Give the training data as lists of one length, or as IndexedBase sequences together with n=.")
    return ask(
        "empirical_risk_minimizer",
        forms.empirical_risk_minimizer,
        checks.EMPIRICAL_RISK_MINIMIZER,
        {"unknown": [], **options},
        _require_predictor(form, y),
        data=samples,
        target=y,
        coefficients=_coefficients(coefficients, training),
        training=tuple(columns.items()),
        size=sizes.pop(),
    )


def learning_error(
    form: Any,
    coefficients: Any,
    y: Any,
    law: Any,
    training: Any,
    *,
    in_sample: bool = False,
    at: Any = None,
    **options: Unpack[Options],
) -> Derivation:
    """The squared error of the least squares predictor of this form, averaged over its training data too.

    ``training`` is the number of pairs drawn from ``law``, or a dict of fixed values for each input. The new
    response is at a random input, ``at`` given ones, or ``in_sample`` at the training inputs. The three parts of the
    answer are ``.noise``, ``.squared_bias`` and ``.variance``.
    """
    y = _response(y, law)
    inputs = [key for key in law if key != y]
    particulars: dict[str, Any] = {"in_sample": bool(in_sample), "coefficients": _coefficients(coefficients, law)}
    if isinstance(training, Mapping):
        columns = {key: _column(values, key) for key, values in _for_each(inputs, training, "training").items()}
        if not all(isinstance(one, Tuple) for one in columns.values()) or len(set(map(len, columns.values()))) != 1:
            raise ModelError("Give each input a list of training values, all of one length.")
        particulars |= {"inputs": {key: tuple(one) for key, one in columns.items()}, "size": S(len(columns[inputs[0]]))}
    elif isinstance(plain_list(training), list):
        raise ModelError(f"Say whose values these are, as in {{{inputs[0] if inputs else 'x'}: [0, 1, 2]}}.")
    else:
        particulars["size"] = as_expression(training, "the number of training pairs")
    if at is not None:
        if in_sample:
            raise ModelError("The new response is either at given inputs or in-sample. Leave out one of the two.")
        particulars["at"] = {
            key: as_expression(one, f"the value of {key}") for key, one in _for_each(inputs, at, "at").items()
        }
    rule, oracle = learning.learning_error, checks.LEARNING_ERROR
    return ask("learning_error", rule, oracle, options, _require_predictor(form, y), target=y, prior=law, **particulars)


def prediction_error(T: Any, Y: Any, *, at: Any = None, **options: Unpack[Options]) -> Derivation:
    """The expected squared error of predicting new responses of the linear model ``Y`` with the coefficients ``T``.

    They are at the rows of the design, or ``at`` one new row. See ``.noise``, ``.squared_bias`` and ``.variance``.
    """
    from symrisk.numeric.vectors import oracle_for

    coefficients = regression_of(Y).coefficients
    row = {} if at is None else {"at": as_column(at, "the new row")}
    if row and row["at"].shape != coefficients.shape:
        raise ModelError(f"The new row needs {coefficients.shape[0]} entries, one for each coefficient.")
    rule, oracle = learning.prediction_error, oracle_for("prediction_error")
    return ask("prediction_error", rule, oracle, options, T, data=Y, target=coefficients, estimators=True, **row)


def _response(y: Any, law: Any) -> Symbol:
    if not isinstance(law, Mapping) or y not in law or not all(type(key) is Symbol for key in law):
        raise ModelError(
            "Give a dict with a plain symbol for each input and for the response, as in "
            "{x: Uniform(0, 1), y: Normal(a + b*x, var=sigma**2)}, and name the response y."
        )
    if improper := [key for key, one in law.items() if isinstance(one, Basic) and one.has(Improper)]:
        raise ModelError(f"The law of {improper[0]} is improper, so no pair can be drawn from it. Give it a family.")
    return y


def _require_predictor(f: Any, y: Symbol) -> Expr:
    if (predictor := as_expression(plain(f), "the predictor")).has(y):
        raise ModelError(f"The predictor {predictor} contains the response {y}. Write it in the inputs alone.")
    return predictor


def _coefficients(given: Any, variables: Mapping[Any, Any]) -> tuple[Symbol, ...]:
    symbols = tuple(as_symbol(one, "a coefficient") for one in as_list(given))
    taken = [
        one
        for one in symbols
        if one in variables or any(isinstance(law, Basic) and one in law.free_symbols for law in variables.values())
    ]
    if not symbols or taken or len(set(symbols)) < len(symbols):
        raise ModelError("List the form's coefficients, as in [c0, c1], with names that the law does not use.")
    return symbols


def _column(values: Any, key: Basic) -> Basic:
    if isinstance(values, IndexedBase):
        return values
    if not isinstance(listed := plain_list(values), list) or not listed:
        raise ModelError(f"The training values of {key} must be a list, not {values!r}.")
    return Tuple(*(as_expression(value, f"a value of {key}") for value in listed))


def _for_each(inputs: list[Symbol], values: Any, name: str) -> dict[Symbol, Any]:
    if not isinstance(values, Mapping) or set(values) != set(inputs) or not inputs:
        raise ModelError(f"{name} must be a dict with an entry for each input: {inputs}.")
    return {key: values[key] for key in inputs}
