"""Time and peak memory of single questions, and over the textbook problems: python benchmarks/speed.py [problems]."""

import compileall
import statistics
import sys
from pathlib import Path

from fresh_process import measure

ROOT = Path(__file__).parents[1]
PRELUDE = """
import random
from sympy import *
from symrisk import *
n, d, p, a, b, mu, sigma, lam = symbols("n d p a b mu sigma lam")
ANY = AnyDistribution(mean=mu, var=sigma**2)
"""
CENTRAL = 'X = Sample("X", ANY, n); variance(X.mean(lambda x: (x - X.mean())**{}))'
STEIN = (
    'm = MatrixSymbol("m", {0}, 1); X = Observation("X", MultivariateNormal(m, sigma**2*Identity({0})));'
    "mse(james_stein(X), m)"
)
SHEET = """
from symrisk.cli import app
import pathlib, tempfile
path = pathlib.Path(tempfile.mkdtemp()) / "sheet.toml"
problem = '[[problem]]\\nmodel = "X1..Xn ~ Poisson(t%d)"\\ntarget = "t%d"\\nask = ["mse(sum(X)/(n + %d))"]\\n'
# Every ten problems are equally hard, and no two share a parameter, so that no cache serves.
path.write_text("".join(problem % (k, k, k % 10) for k in range({})))
app(["solve", str(path), "-o", str(path.with_suffix(".tex"))], standalone_mode=False)
"""
QUESTIONS = {
    **{f"Var(S²), any law, n = {size}": f'variance(Sample("X", ANY, {size}).var())' for size in ("5", "10**6", "n")},
    "variance of the 6th central moment": CENTRAL.format(6),
    "variance of the 10th central moment": CENTRAL.format(10),
    "beta–binomial posterior mean": 'posterior_mean(Sample("X", Bernoulli(p), n), {p: Beta(a, b)})',
    "binomial minimax rule": 'minimax_estimator(Sample("X", Bernoulli(p), n), p)',
    **{f"James–Stein risk, d = {size}": STEIN.format(size) for size in ("3", "1000", "d")},
    "E[1/X̄] for gamma data, n = 10⁹": 'expectation(1/Sample("X", Gamma(S(3)/2, rate=lam), 10**9).mean())',
    "evaluate on 10⁵ floats": (
        'X = Sample("X", Gamma(a, rate=b), n);'
        "evaluate(X.sum(log) + X.var(), {X: [random.random() for _ in range(10**5)]})"
    ),
    **{f"a sheet of {count} problems": SHEET.format(count) for count in (10, 100)},
}


def single_questions():
    compileall.compile_dir(ROOT / "symrisk", quiet=1)  # as an installed package is
    heavy = "import sys; verdict = sorted({'numpy', 'matplotlib'} & set(sys.modules))"
    importing = measure("import sympy", "import symrisk", heavy, repeats=5)
    print(
        f"{importing.seconds:7.3f} s  import symrisk after sympy; of NumPy and matplotlib it loads {importing.verdict}"
    )
    for title, code in QUESTIONS.items():
        timing = measure(PRELUDE, code, limit=120, repeats=2)
        print(
            f"{timing.seconds:7.3f} s {timing.megabytes:4.0f} MB  {title}" if timing else f"failed: {title}", flush=True
        )


def textbook_problems():
    """Each problem in a process of its own, so that no cache carries over."""
    sys.path.insert(0, str(ROOT))
    from tests.problems.cases import SOLVED

    rows = []
    for case in SOLVED:
        if not case.topic.startswith("fresh"):
            prelude = f"import sys; sys.path.insert(0, {str(ROOT)!r})\n"
            prelude += f"from tests.problems.cases import Case; case = Case('', {case.fields!r})"
            judge = (
                "import time; start = time.perf_counter(); case.result.check(); verdict = time.perf_counter() - start"
            )
            if timing := measure(prelude, "case.result", judge):
                rows.append(timing)
            else:
                print(f"failed: {case}")
    seconds, checks = [row.seconds for row in rows], [row.verdict for row in rows]
    print(
        f"{len(rows)} problems: median {statistics.median(seconds):.3f} s, "
        f"95% under {statistics.quantiles(seconds, n=20)[-1]:.2f} s, slowest {max(seconds):.1f} s, "
        f"at most {max(row.megabytes for row in rows):.0f} MB; median check {statistics.median(checks):.2f} s"
    )


if __name__ == "__main__":
    textbook_problems() if sys.argv[1:] == ["problems"] else single_questions()
