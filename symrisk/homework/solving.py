"""From a problem file to a solved sheet."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from symrisk.errors import ModelError
from symrisk.homework.sheet import Homework, Part
from symrisk.questions.derivation import DEFAULT_TIMEOUT

if TYPE_CHECKING:
    from concurrent.futures import Executor


def solve_file(
    path: str | PathLike[str],
    *,
    executor: Executor | None = None,
    check: bool = True,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Callable[[int, int], object] | None = None,
) -> Homework:
    """Answer, check and mark every question of a problem file.

    A file that cannot be read raises ``ModelError``; a question that fails says so in its place. The questions run on
    ``executor`` if one is given, each within ``timeout`` seconds. ``progress`` is called with how many are done, and
    how many there are.
    """
    from symrisk.homework.files.answering import perform, prepare
    from symrisk.homework.files.problem_file import read_problem_file

    if not isinstance(timeout, numbers.Real) or not timeout > 0:
        raise ModelError(f"timeout must be a positive number of seconds, not {timeout!r}.")
    file, each = read_problem_file(Path(path)), map if executor is None else executor.map
    prepared = list(each(partial(prepare, timeout=timeout, check=check), file.problems))
    problems = [tasks for tasks in prepared if not isinstance(tasks, ModelError)]
    if len(problems) < len(prepared):
        raise ModelError("\n".join(str(error) for error in prepared if isinstance(error, ModelError)))

    queue, results = [task for tasks in problems for task in tasks], []
    report = progress or (lambda done, total: None)
    report(0, len(queue))
    for result in each(perform, queue):
        results.append(result)
        report(len(results), len(queue))

    homework, in_order = Homework(file.title, author=file.author), iter(results)
    for text, tasks in zip(file.problems, problems, strict=True):
        exercise = homework.problem(text.title, statement=text.statement)
        exercise.estimators += [one for one in tasks[0].setting.estimators.values() if one.failure is None]
        exercise.parts += [Part("", (result,)) for result in islice(in_order, len(tasks))]
    return homework
