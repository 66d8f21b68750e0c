"""Whatever is typed, the grammar gives a value or a ModelError; and what it prints itself, it reads back."""

from random import Random

import sympy as sp

from symrisk import Bernoulli, ModelError, Observation, Poisson, Sample
from symrisk.formula.reading import parse
from symrisk.formula.scope import NewNames, Scope
from symrisk.questions.typed.data import DataScope
from symrisk.questions.typed.laws import read_family

n, p = sp.symbols("n p")
words = str.split

PIECES = words(r"""
    n p X Y Xbar X_i X[1] X_(n) i c e oo 0 1 2 9 99 0.5 1e3 400 ( ) ( ) [ ] { } + - * / ^ ! | , : .. = < >= ~ _ and
    or not in √ ² ₁ ½ θ Σ % ' “ \ \frac \sqrt \bar \sum \sum_{i=1}^n \left \mathrm $ sum( mean( max( var( log( exp(
    gamma( I( if( binomial( floor( order( N( Gamma( Discrete( \begin{cases} \end{cases} & \\ rate= ddof= é 中 ̂
""")
ATOMS = words(r"""
    n p X Y Xbar X[1] X[i] i c e oo -oo 0 -1 1 2 99 1/2 400 9999 true (n>1) [0,1] {1,2} {1:p} 1..n ()
""")
SHAPES = words(r"""
    #+# #-# #*# #/# (#)^(#) (#)(#) (#)! |#| √(#) (#<#) (#=#) #|in|# (#)..(#) sum(#) sum(#,i=#..#) prod(#) mean(#)
    var(#) std(#,ddof=#) max(#) min(#,#) order(#,#) X[#] X_(#) log(#) log(#,#) exp(#) gamma(#) beta(#,#)
    binomial(#,#) floor(#) I(#) if(#,#,#) piecewise((#,#)) harmonic(#) zeta(#) polygamma(#,#) uppergamma(#,#) Phi(#)
    erfinv(#) sign(#) \frac{#}{#} \sqrt[#]{#} Interval(#,#) {#,...,#}
""")
LAWS = words(r"""
    N(#,#) N(#,var=#) Ber(#) Bin(#,#) U(#,#) Exp(rate=#) Discrete({#:#}) Discrete(#,#,#) Continuous(#,x,#)
""")


def scope():
    made = DataScope([n, p], NewNames.LETTERS)
    made.add_data(Sample("X", Bernoulli(p), n), Observation("Y", Poisson(p)))
    return made


def grown(random, shapes, depth):
    if depth == 0:
        return random.choice(ATOMS)
    first, *rest = random.choice(shapes).replace("|in|", " in ").split("#")
    return first + "".join(grown(random, SHAPES, random.randrange(depth)) + text for text in rest)


def outcomes(texts, read):
    counts = {"read": 0, "refused": 0}
    for text in texts:
        try:
            read(text)
        except ModelError as error:
            counts["refused"] += bool(str(error))
        except BaseException as error:
            error.add_note(f"The formula was {text!r}.")
            raise
        else:
            counts["read"] += 1
    return counts


def test_random_pieces_never_crash_the_grammar():
    random = Random(1)
    texts = (random.choice(("", " ")).join(random.choices(PIECES, k=random.randint(1, 7))) for _ in range(3000))
    assert min(outcomes(texts, lambda text: parse(text, scope()).value()).values()) > 100


def test_well_formed_nonsense_never_crashes_the_reader():
    random = Random(2)
    texts = (grown(random, SHAPES, 3) for _ in range(700))
    assert min(outcomes(texts, lambda text: parse(text, scope()).value()).values()) > 100


def test_families_with_any_arguments_never_crash_the_reader():
    random = Random(3)
    texts = (grown(random, LAWS, random.randint(1, 2)) for _ in range(300))
    assert min(outcomes(texts, lambda text: read_family(parse(text, scope(), as_call=True))).values()) > 10


def test_what_sympy_prints_as_text_or_latex_is_read_back():
    random = Random(4)
    symbols = sp.symbols("n p theta", positive=True)
    joins = [sp.Add, sp.Mul, lambda a, b: a / b, lambda a, b: a**2 + b, lambda a, b: sp.sqrt(a) * b]
    joins += [lambda a, b: sp.exp(-a) * b, lambda a, b: sp.log(a + 1) + b, lambda a, b: sp.Abs(a - 2) + b]

    def expression(depth):
        if depth == 0:
            return random.choice([*symbols, sp.Integer(3), sp.Rational(2, 5)])
        return random.choice(joins)(expression(depth - 1), expression(random.randrange(depth)))

    point = dict(zip(symbols, (1.3, 0.7, 2.9), strict=True))
    for expr in (expression(3) for _ in range(60)):
        for text in (str(expr), sp.latex(expr)):
            assert abs(parse(text, Scope(symbols)).number().subs(point) / expr.subs(point) - 1) < 1e-9, text
