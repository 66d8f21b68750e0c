"""A derivation's steps as a worked solution."""

from __future__ import annotations

from symrisk.model.problem import Problem
from symrisk.render.printer import formula
from symrisk.steps import Step


def markdown_solution(problem: Problem, answer: Step) -> str:
    lines = []
    for step in answer.walk():
        lines.append(str(step.reason.map(lambda part: f"${formula(part)}$")))
        if step.subject is not None:
            lines.append("$$" + " = ".join(map(formula, (step.subject, *step.through, step.value))) + "$$")
    return "\n\n".join(lines)


def latex_solution(problem: Problem, answer: Step) -> str:
    return markdown_solution(problem, answer)
