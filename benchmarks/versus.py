"""Times thirty exercises in symrisk and in hand-guided sympy: python benchmarks/versus.py [ids]."""

import compileall
import statistics
import sys
import tomllib
from pathlib import Path

import sympy
from fresh_process import measure

HERE = Path(__file__).parent
TASKS = tomllib.loads((HERE / "versus.toml").read_text("utf-8"))


def is_right(task, names):
    """Whether ``names["result"]`` equals the task's answer. Symbols are matched by name."""
    result = names["result"]
    value = sympy.sympify(getattr(result, "value", result))
    answer = sympy.sympify(task["answer"], {name: sympy.Symbol(name) for name in TASKS["points"][0]})
    if "about" in task:
        points = [{task["about"]: sympy.Rational(number)} for number in task["values"]]
        found = [
            value.contains(*point.values()) if isinstance(value, sympy.Set) else _at(value, point) for point in points
        ]
        return found == [_at(answer, point) for point in points]
    for written in TASKS["points"]:
        point = {name: sympy.Rational(number) for name, number in written.items()}
        data = [sympy.Rational(number) for number in TASKS["data"].get(task.get("data"), [])[: point["n"]]]
        if "data" in task and hasattr(result, "evaluate"):
            known = {names[name]: number for name, number in point.items() if name in names}
            found = result.evaluate(known | {names["X"]: data or point["z"]})
        else:
            found = _at(value, point)
            found = found.doit().subs({names["x"][at]: one for at, one in enumerate(data, 1)}) if data else found
        error = sympy.N(found - _at(answer, point | {"Sx": sum(data), "Slog": sum(map(sympy.log, data))}), 30)
        if not (error.is_number and error.is_finite and abs(error) < 1e-10):
            return False
    return True


def _at(expr, point):
    return expr.subs({symbol: point[str(symbol)] for symbol in expr.free_symbols if str(symbol) in point})


def _seconds(task, tool, routes):
    judge = f"import versus; verdict = versus.is_right({task!r}, globals())"
    timings = (measure(TASKS["prelude"][tool], code, judge, repeats=2) for code in routes)
    return min((timing.seconds for timing in timings if timing and timing.verdict), default=None)


def main(wanted):
    compileall.compile_dir(HERE.parent / "symrisk", quiet=1)  # as an installed package is
    ratios = []
    for task in TASKS["task"]:
        if not wanted or task["id"] in wanted:
            ours, theirs = _seconds(task, "symrisk", [task["symrisk"]]), _seconds(task, "sympy", task["sympy"])
            if ours is None or theirs is None:
                print(f"{task['id']}  not right in {'sympy' if ours else 'symrisk'}: {task['title']}", flush=True)
                continue
            ratios.append(theirs / ours)
            print(
                f"{task['id']}  symrisk {ours:.3f} s, sympy {theirs:.3f} s  {ratios[-1]:4.1f}x {task['title']}",
                flush=True,
            )
    print(
        f"{len(ratios)} right in both; geometric mean {statistics.geometric_mean(ratios):.1f}x, min {min(ratios):.1f}x"
    )


if __name__ == "__main__":
    main(sys.argv[1:])
