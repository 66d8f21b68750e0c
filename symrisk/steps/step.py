"""The record that a rule returns: its value together with the reason for it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from sympy import And, Basic, Expr, S, sympify
from sympy.logic.boolalg import Boolean

Relation = Literal["=", "~", "propto", "iff", "implies", "<", "<=", ">", ">=", "->", "->p", "->d", "approx"]


@dataclass(frozen=True)
class Text:
    """Prose with a formula for each ``{}``. Fixed LaTeX may stand between dollar signs."""

    template: str = ""
    formulas: tuple[Basic, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.template)

    def __add__(self, other: Text) -> Text:
        return Text(self.template + other.template, self.formulas + other.formulas)

    def __str__(self) -> str:
        first, *rest = self.template.split("{}")
        return first + "".join(f"{formula}{words}" for formula, words in zip(self.formulas, rest, strict=True))

    def map(self, change: Callable[[Any], Any]) -> Text:
        return Text(self.template, tuple(map(change, self.formulas)))


def say(template: str, *formulas: Any) -> Text:
    """``say("Each draw has mean {}.", p)``."""
    return Text(template, tuple(sympify(formula, strict=True) for formula in formulas))


@dataclass(frozen=True, eq=False)
class Step:
    """One theorem applied once. On the page it follows the steps that it ``uses``, and reads

        <reason>   subject = through[0] = ... = value   <remark>

    ``reason`` leads into the formula ("By linearity of expectation,"). With no ``subject`` nothing is displayed, and
    the reason is whole sentences. A ``brief`` step is set within the line, as a known fact is cited.
    """

    subject: Any
    value: Any
    reason: Text = Text()
    through: tuple[Basic, ...] = ()
    uses: tuple[Step, ...] = ()
    remark: Text = Text()
    #: One relation for the whole chain, or one for each link.
    relation: Relation | tuple[Relation, ...] = "="
    brief: bool = False
    #: What the derivation needs. Nothing is claimed where it fails.
    requires: Boolean = S.true
    #: Exactly where the quantity is finite.
    finite_if: Boolean = S.true
    #: The value, ``oo`` or ``-oo``, where this or an earlier step is not finite. ``None`` if it has none there.
    otherwise: Expr | None = None
    #: False if the value came from one of sympy's open-ended algorithms, so that the checker must confirm it.
    trusted: bool = True
    #: Further results that become attributes of the derivation, such as ``at`` for a maximum.
    extras: Mapping[str, Any] = field(default_factory=dict)

    def walk(self) -> Iterator[Step]:
        """This step and all that it rests on, each once, in reading order."""
        seen: set[Step] = set()

        def visit(step: Step) -> Iterator[Step]:
            if step not in seen:
                seen.add(step)
                for earlier in step.uses:
                    yield from visit(earlier)
                yield step

        return visit(self)

    @property
    def all_requires(self) -> Boolean:
        return And(*(step.requires for step in self.walk()))

    @property
    def all_finite_if(self) -> Boolean:
        return And(*(step.finite_if for step in self.walk()))

    @property
    def conditions(self) -> Boolean:
        """All that must hold for ``value`` to be right."""
        return And(self.all_requires, self.all_finite_if)

    def but(self, **changes: Any) -> Step:
        return replace(self, **changes)

    def without_conditions(self) -> Step:
        """The same working, for a rule that has turned its conditions into others (by integrating θ out, say)."""
        copies: dict[Step, Step] = {}
        for step in self.walk():
            copies[step] = step.but(requires=S.true, finite_if=S.true, uses=tuple(copies[used] for used in step.uses))
        return copies[self]

    def map(self, change: Callable[[Any], Any]) -> Step:
        """The same working with ``change`` applied to every formula."""
        copies: dict[Step, Step] = {}
        for step in self.walk():
            copies[step] = step.but(
                subject=None if step.subject is None else change(step.subject),
                value=change(step.value),
                reason=step.reason.map(change),
                through=tuple(map(change, step.through)),
                uses=tuple(copies[used] for used in step.uses),
                remark=step.remark.map(change),
                requires=change(step.requires),
                finite_if=change(step.finite_if),
                extras={name: change(extra) for name, extra in step.extras.items()},
            )
        return copies[self]

    def __repr__(self) -> str:
        return f"Step({self.subject}, {self.value}, reason={str(self.reason)!r})"
