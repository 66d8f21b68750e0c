"""Sets the steps of one solution in order: sentences, displays and citations of earlier parts."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from sympy import Add, Expr, MatrixExpr, S, Symbol

from symrisk.render import setting
from symrisk.render.breaking import LINE_WIDTH, width
from symrisk.render.mixtures import Lettered, lettered
from symrisk.render.passage import Display, Passage
from symrisk.render.printer import Printer, is_written_out
from symrisk.steps import Bias, Expectation, Label, Risk, Step, Text, Variance

_LINKS = {
    "~": r"\sim",
    "propto": r"\propto",
    "iff": r"\iff",
    "implies": r"\implies",
    "<=": r"\le",
    ">=": r"\ge",
    "->": r"\to",
    "->p": r"\xrightarrow{P}",
    "->d": r"\xrightarrow{d}",
    "approx": r"\approx",
}


class Page:
    """The blocks of one solution."""

    def __init__(self, printer: Printer, shown_in: dict[str, str | None], label: str | None) -> None:
        self.printer, self._shown_in, self._label = printer, shown_in, label
        self.blocks: list[str | Display] = []
        self._here: set[str] = set()
        self._last_reason = Text()
        self._run: tuple[str, list[Step]] | None = None
        self._givens: list[Step] = []
        #: The means and variances that the page will cite within a line.
        self._moments: list[Step] = []
        self._keys: dict[Step, str] = {}
        self._risks: set[str] = set()

    def write(self, answer: Step, detail: str, is_given: Callable[[Step], bool]) -> None:
        """A fact that ``is_given`` needs nothing before it, and is stated with the first of its kind."""
        self._moments = [step for step in self._needed(answer) if step is not answer and _is_cited_moment(step)]
        self._givens = list(filter(is_given, self._moments))
        if detail != "answer":
            for used in answer.uses:
                self._visit(used, outline=detail == "outline", depth=1)
        self._end_run()
        if detail == "full" and (short := answer.extras.get("_abbreviated")) is not None:
            answer = answer.but(value=short)  # in the letters that the page has introduced
        answer = in_matrix_form(answer)
        self._answer(
            answer.but(reason=Text(), through=(), remark=Text(), relation=overall_relation(answer))
            if detail == "answer"
            else answer
        )

    def _key(self, step: Step) -> str:
        if step not in self._keys:
            has_formula = step.subject is not None
            words = () if has_formula else map(str, self._prose(step.reason))
            self._keys[step] = self._statement(step, inline=True) if has_formula else " ".join(words)
        return self._keys[step]

    def _earlier_part(self, step: Step) -> str | None:
        """The part that has derived the step already."""
        return None if step.brief or step.subject is None else self._shown_in.get(self._key(step))

    def _needed(self, answer: Step) -> list[Step]:
        """The steps that remain when those of earlier parts are only cited."""
        needed = {answer}
        for step in reversed(steps := list(answer.walk())):
            if step in needed and (step is answer or not (self._shown_in and self._earlier_part(step))):
                needed.update(step.uses)
        return [step for step in steps if step in needed]

    def _visit(self, step: Step, *, outline: bool, depth: int) -> None:
        key = self._key(step)
        if key in self._here or (outline and depth > 2):
            return
        self._here.add(key)
        says_nothing = step.subject is not None and not step.remark and not self._display(step).links
        if earlier := self._earlier_part(step):
            self._cite(f"By ({earlier}),", step)
            return
        if isinstance(step.subject, Risk) and step.uses and not outline:
            self._turn_to(step.subject.args[0])
        for used in step.uses:
            self._visit(used, outline=outline, depth=depth + 1)
        if (not outline or depth == 1) and not says_nothing:
            self._shown_in.setdefault(key, self._label)
            self._step(step.but(through=(), relation=overall_relation(step)) if outline else step)
        if step in self._moments and not outline:
            for alike in [other for other in self._moments if self._go_together(step, other)]:
                self._visit(alike, outline=False, depth=depth)

    def _go_together(self, step: Step, other: Step) -> bool:
        """The moments of a draw share a sentence, and so do the mean and the variance of one variable."""
        are_alike = (step in self._givens and other in self._givens) or step.subject.args == other.subject.args
        return are_alike and other.reason == step.reason and all(self._key(used) in self._here for used in other.uses)

    def _turn_to(self, estimator: Any) -> None:
        """A page that finds several risks says where the next begins."""
        name = self.printer.formula(estimator, inline=True, named=True)
        if self._risks and name not in self._risks and not isinstance(estimator, Label) and setting.fits_inline(name):
            self._end_run()
            self.blocks += [Passage.BREAK, f"Next we find the risk of ${name}$."]
            self._last_reason = Text()
        self._risks.add(name)

    def _step(self, step: Step) -> None:
        reason = self._prose(step.reason)
        if step.subject is not None and step.brief and not step.remark and len(reason) <= 1:
            self._cite("".join(map(str, reason)), step)
            return
        repeats = step.reason == self._last_reason and step.subject is not None and self._run is None
        self._end_run()
        self.blocks += ["Similarly,"] if repeats and len(step.reason.template) > 15 else reason
        self._last_reason = step.reason
        if step.subject is not None:
            short = step.brief and setting.fits_inline(self._statement(step, inline=True))
            self.blocks.append(f"${self._statement(step, inline=True)}${_stop(step)}" if short else self._display(step))
        self.blocks += self._prose(step.remark)

    def _cite(self, reason: str, step: Step) -> None:
        """Results with one reason share a sentence."""
        if self._run is not None and self._run[0] != reason:
            self._end_run()
        self._run = (reason, [*(self._run[1] if self._run else []), step])

    def _end_run(self) -> None:
        if self._run is None:
            return
        (reason, steps), self._run, self._last_reason = self._run, None, Text()
        statements = [self._statement(step, inline=True) for step in steps]
        if all(map(setting.fits_inline, statements)):
            self.blocks.append(f"{reason} {setting.joined([f'${one}$' for one in statements])}.")
            return
        displays = [
            self._display(step.but(through=(), remark=Text(), relation=overall_relation(step))) for step in steps
        ]
        self.blocks += [reason, *(replace(display, end=",") for display in displays[:-1]), displays[-1]]

    def _answer(self, step: Step) -> None:
        is_verdict = step.value is S.true or step.value is S.false
        self.blocks += self._prose(step.reason)
        if step.subject is not None:
            self._shown_in.setdefault(self._statement(step, inline=True), self._label)
        if step.subject is not None and (mixture := lettered(step.value, self.printer.symbol_names)):
            self.blocks += [replace(self._display(step.but(value=mixture.family), boxed=True), end=",")]
            self.blocks += self._weights(mixture)
        elif step.subject is not None and not is_verdict:
            self.blocks.append(self._display(step, boxed=True))
        elif step.subject is not None:
            self.blocks.append(self._display(step))
        elif not is_verdict:
            leads_in = not step.reason.template.endswith(".")
            self.blocks += [
                "" if leads_in else "The answer is",
                Display(self.printer.formula(step.value), end=_stop(step), boxed=-1),
            ]
        self.blocks += self._prose(step.remark)

    def _weights(self, mixture: Lettered) -> list[str | Display]:
        proportions, write = mixture.proportions(), self.printer.formula
        *earlier, last = mixture.weights
        shown = proportions or {letter: mixture.weights[letter] for letter in earlier}
        link = r"\propto" if proportions else "="
        rows = [f"{write(letter)} {link} {write(weight)}" for letter, weight in shown.items()]
        return [f"where ${write(Add(*earlier, last))} = 1$ and", *setting.listed(rows)]

    def _chain(
        self, step: Step, parts: Sequence[Any], relations: Sequence[str], inline: bool
    ) -> tuple[str, list[tuple[str, str]]]:
        left = previous = self.printer.formula(step.subject, inline=inline, named=True)
        links: list[tuple[str, str]] = []
        for relation, part in zip(relations, parts, strict=True):
            if is_written_out(part):
                kind, _, written = self.printer.written_law(part, _variable_of(step.subject))
                link = rf"\text{{ has {'in the limit ' * (relation == '->d')}the {kind} }}"
            else:
                link, written = _LINKS.get(relation, relation), self.printer.formula(part, inline=inline)
            if links and relation == "=" and _characters(written) == _characters(previous):
                links[-1] = (links[-1][0], written)  # the same terms in another order
            elif written != previous or relation not in ("=", "iff", "propto"):
                links.append((link, written))
            previous = written
        return left, links

    def _statement(self, step: Step, *, inline: bool) -> str:
        left, links = self._chain(step, [step.value], [overall_relation(step)], inline)
        return " ".join([left, *(f"{link} {written}" for link, written in links)])

    def _display(self, step: Step, *, boxed: bool = False) -> Display:
        parts = (*step.through, step.value)
        relations = [step.relation] * len(parts) if isinstance(step.relation, str) else step.relation
        left, links = self._chain(step, parts, relations, inline=False)
        return Display(left, tuple(links), _stop(step), len(links) - 1 if boxed else None)

    def _prose(self, text: Text) -> list[str | Display]:
        """Each formula within the line, unless it is too long for that."""
        first, *rest = text.template.split("{}")
        blocks: list[str | Display] = [first]
        for formula, words in zip(text.formulas, rest, strict=True):
            written = self.printer.formula(formula, inline=True, named=True)
            if setting.fits_inline(written):
                blocks[-1] = f"{blocks[-1]}${written}${words}"
            else:
                end = words[:1] if words[:1] in ".,:;" else ""
                blocks += [Display(self.printer.formula(formula, named=True), end=end), words[len(end) :].lstrip()]
        return [block.strip() if isinstance(block, str) else block for block in blocks if block]


def in_matrix_form(answer: Step) -> Step:
    """A formula in matrices is not multiplied out on the page if that would take several lines."""
    form = answer.through[-1] if answer.through else None
    if not isinstance(form, Expr) or not form.has(MatrixExpr) or form.has(Expectation, Variance, Bias, Label):
        return answer
    is_bulky = isinstance(answer.relation, str) and width(Printer().formula(answer.value)) > 1.2 * LINE_WIDTH
    return answer.but(value=form, through=answer.through[:-1]) if is_bulky else answer


def _characters(formula: str) -> list[str]:
    return sorted(re.sub(r"\\(?:left|right|cdot|,)| ", "", formula))


def _is_cited_moment(step: Step) -> bool:
    return step.brief and not step.remark and isinstance(step.subject, Expectation | Variance)


def _stop(step: Step) -> str:
    """A remark that begins in lower case continues the sentence."""
    return "," if step.remark.template[:1].islower() else "."


def overall_relation(step: Step) -> Any:
    """The relation between the two ends of a chain."""
    relations = [step.relation] if isinstance(step.relation, str) else step.relation
    return next(
        (one for one in ("<", ">", "~", "->d", "->p", "->") if one in relations),
        next((one for one in relations if one != "="), "="),
    )


def _variable_of(subject: Any) -> Symbol:
    first = subject.args[1] if isinstance(subject, Label) and len(subject.args) > 1 else subject
    return (
        first
        if type(first) is Symbol
        else Symbol("x" if not first.is_Symbol or len(first.name) > 1 else first.name.lower())
    )
