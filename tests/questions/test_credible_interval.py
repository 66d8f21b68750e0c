from sympy import Interval, Rational, symbols

from symrisk import Discrete, Sample, Uniform, credible_interval

HALF = Rational(1, 2)


def test_the_data_may_rule_out_a_point_of_the_prior():
    theta = symbols("theta")
    X = Sample("X", Uniform(theta - HALF, theta + HALF), 2)
    result = credible_interval(X, {theta: Discrete({-1: HALF, 1: HALF})}, Rational(9, 10))
    assert result.evaluate({X: [1, Rational(5, 4)]}) == Interval(1, 1)
