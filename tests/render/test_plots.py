import subprocess
import sys

import pytest
from sympy import Interval, Piecewise, Rational, Sum, sqrt, symbols, tanh

from symrisk import Bernoulli, Exponential, FiniteProblem, ModelError, Normal, Observation, Sample, plot_risk

p, n, theta, sigma = symbols("p n theta sigma")
COINS = Sample("X", Bernoulli(p), n)
DRAW = Observation("X", Normal(theta, 1))


def marked(axes, kind):
    return [float(value) for line in axes.lines if line.get_gid() == kind for value in line.get_xydata()[0]]


def test_a_panel_for_each_size_has_the_crossings_and_the_maximum():
    constant_risk = (COINS.sum() + sqrt(n) / 2) / (n + sqrt(n))
    figure = plot_risk({"phat1": COINS.mean(), "phat2": constant_risk}, p, n=[4, 400])
    half_width = 5**0.5 / 6

    assert [axes.get_title() for axes in figure.axes] == ["$n$ = 4", "$n$ = 400"]
    assert [text.get_text() for text in figure.legends[0].texts] == [r"$\hat{p}_{1}$", r"$\hat{p}_{2}$"]
    assert marked(figure.axes[0], "maximum") == pytest.approx([1 / 2, 1 / 16])
    crossings = [0.5 - half_width, 1 / 36, 0.5 + half_width, 1 / 36]
    assert marked(figure.axes[0], "crossing") == pytest.approx(crossings, abs=1e-4)
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_an_unbounded_range_is_cut_off_beyond_the_crossings():
    (axes,) = plot_risk(DRAW, 30, theta).axes

    assert marked(axes, "crossing") == pytest.approx([29, 1, 31, 1], abs=1e-2)
    assert marked(axes, "maximum") == []


def test_a_risk_without_closed_form_is_drawn_numerically():
    (axes,) = plot_risk(tanh(DRAW), theta, over={theta: Interval(-1, 1)}).axes

    assert axes.lines[0].get_ydata()[-1] == pytest.approx(0.4496, abs=1e-3)


def test_the_risk_set_marks_the_minimax_point():
    (axes,) = FiniteProblem([[0, 2], [1, 0]]).plot_risk_set([Rational(1, 2)] * 2).axes

    assert marked(axes, "minimax") == pytest.approx([2 / 3, 2 / 3])


def test_pyplot_is_never_loaded():
    script = "import sys, symrisk; symrisk.FiniteProblem([[0, 2], [1, 0]]).plot_risk_set()._repr_png_()"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'matplotlib.pyplot' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plot_risk(COINS.mean(), p), "Give values for n"),
        (lambda: plot_risk(p), "estimators and then the target"),
        (lambda: plot_risk(COINS.mean(), p, n=0), "outside the parameter space"),
        (lambda: plot_risk(COINS.mean(), p, n=4, labels=["a", "b"]), "one label for each"),
        (lambda: plot_risk(Observation("X", Normal(theta, sd=sigma)), theta), "Give values for sigma"),
    ],
)
def test_what_is_missing_is_named(draw, message):
    with pytest.raises(ModelError, match=message):
        draw()


def test_rounding_is_not_taken_for_a_crossing():
    mean = Sample("X", Normal(theta, 1), n).mean()
    hodges = Piecewise((mean, abs(mean) > n ** Rational(-1, 4)), (0, True))
    (axes,) = plot_risk(mean, hodges, theta, n=10_000).axes

    assert axes.get_xlim()[1] < 1
    # Below the threshold 0.1 the rule is 0, and its risk θ² passes 1/n at ±0.01.
    assert marked(axes, "crossing")[::2].count(pytest.approx(0.01, rel=1e-3)) == 1
    assert axes.get_ylim()[1] > max(axes.lines[1].get_ydata()) > 0.005


def test_a_crossing_is_placed_exactly_in_a_wide_range():
    (axes,) = plot_risk(DRAW, DRAW / 2, theta, over={theta: Interval(-1000, 1000)}).axes

    assert marked(axes, "crossing") == pytest.approx([-(3**0.5), 1, 3**0.5, 1], abs=2e-3)


def test_a_figure_tells_its_estimators_apart_and_names_a_missing_curve():
    i = symbols("i")
    figure = plot_risk(COINS.sum() / n, Sum(COINS[i], (i, 1, n - 1)) / n, p, n=4)
    assert len({text.get_text() for text in figure.legends[0].texts}) == 2
    waits = Sample("X", Exponential(rate=theta), 2).mean()
    (axes,) = plot_risk({"T": 1 / waits, "U": waits}, theta).axes
    assert "no finite risk was found for $T$" in [text.get_text() for text in axes.texts]
