"""Cuts text into tokens. Unicode and LaTeX spellings end here: the grammar sees one token for each meaning."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass

from symrisk.formula.limits import DEEPEST_NESTING, LONGEST_FORMULA
from symrisk.formula.names import ACCENTS, GREEK, suggestion
from symrisk.formula.source import FormulaError


@dataclass(frozen=True)
class Lexeme:
    kind: str
    value: str
    start: int
    end: int


def _table(**spellings: str) -> dict[str, str]:
    return {spelling: kind for kind, listed in spellings.items() for spelling in listed.split()}


_SIGNS = _table(
    PLUS="+",
    MINUS="- − – — ‐ ‑ ‒",
    TIMES=r"* × · ⋅ ∗ • \cdot \times \ast",
    OVER=r"/ ÷ ⁄ ∕ \div",
    POWER="^ ** ˆ",
    BANG="!",
    COMMA=", ;",
    COLON=":",
    DOTS=r".. ... … ⋯ \dots \ldots \cdots",
    TILDE=r"~ ∼ ˜ \sim",
    BAR=r"| ∣ \vert \lvert \rvert \mid",
    OPEN=r"( [ { \{ \lbrace \lbrack",
    CLOSE=r") ] } \} \rbrace \rbrack",
    AND=r"& && ∧ \land \wedge",
    OR=r"∨ \lor \vee",
    NOT=r"¬ \neg \lnot",
    IN=r"∈ \in",
    SUB="_",
)
_PLAIN = {"MINUS": "-", "TIMES": "*", "OVER": "/", "POWER": "^", "DOTS": "..", "TILDE": "~", "COMMA": ","}
_BRACKETS = {r"\{": "{", r"\lbrace": "{", r"\lbrack": "[", r"\}": "}", r"\rbrace": "}", r"\rbrack": "]"}
_ENCLOSING = _table(floor=r"⌊ \lfloor", ceiling=r"⌈ \lceil", norm=r"\lVert")
_ENCLOSED = ("⌋", r"\rfloor", "⌉", r"\rceil", r"\rVert")
_RELATIONS = {
    spelling: relation
    for relation, listed in {
        "<": r"< \lt",
        ">": r"> \gt",
        "<=": r"<= ≤ ⩽ \le \leq \leqslant",
        ">=": r">= ≥ ⩾ \ge \geq \geqslant",
        "=": "=",
        "==": "==",
        "!=": r"!= <> ≠ \ne \neq",
    }.items()
    for spelling in listed.split()
}
_WORDS = {"and": "AND", "or": "OR", "not": "NOT", "in": "IN"}
_OPERATORS = _table(sum=r"∑ Σ \sum", prod=r"∏ Π \prod")
_FUNCTION_COMMANDS = r"""
    exp log ln sin cos tan sinh cosh tanh arcsin arccos arctan max min Pr
"""
_NAMED = _table(oo=r"∞ \infty", indicator="𝟙", Reals="ℝ", l=r"\ell") | {
    f"\\var{name}": name for name in ("epsilon", "theta", "phi", "rho")
}
_NAMED |= {f"\\{name}": name for name in GREEK.values()}
_NAMED |= {f"\\{name}": name for name in _FUNCTION_COMMANDS.split()}
_ACCENTS = _table(bar=r"\bar \overline", hat=r"\hat \widehat", tilde=r"\tilde \widetilde")
_FRACTIONS = _table(frac=r"\frac \dfrac \tfrac \cfrac", binomial=r"\binom \dbinom \tbinom")
_FONT_COMMANDS = r"""
    \mathrm \mathit \mathbf \mathsf \mathcal \mathbb \text \textrm \operatorname
"""
_FONTS = frozenset(_FONT_COMMANDS.split())
_LAYOUT_COMMANDS = r"""
    $ \( \) \[ \] \, \; \: \! \quad \qquad \left \right \big \Big \bigg \Bigg \bigl \bigr \Bigl \Bigr \biggl \biggr
    \displaystyle \textstyle \limits \boxed \thinspace
"""
_LAYOUT = frozenset(_LAYOUT_COMMANDS.split()) | {"\\ "}
_COMMANDS = (
    *_SIGNS,
    *_ENCLOSING,
    *_ENCLOSED,
    *_RELATIONS,
    *_OPERATORS,
    *_NAMED,
    *_ACCENTS,
    *_FRACTIONS,
    *_FONTS,
    r"\sqrt",
)

_QUOTES = "\"'‘’‚“”„«»`"
_RAISED, _LOWERED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿⁱᵏ", "₀₁₂₃₄₅₆₇₈₉ₙₘᵢⱼₖ"
_LATIN = r"A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ"
_MARKS = "\u0300-\u036f"
_NUMBER = re.compile(r"(?:[0-9]+(?:\.(?!\.)[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?:\\?%)?")
_WORD = re.compile(rf"[{_LATIN}](?:[{_LATIN}0-9{_MARKS}]|_(?=[{_LATIN}0-9]))*")
_DECORATION = re.compile(rf"[{_MARKS}]*(?:_?(?:hat|tilde|bar|star))?[0-9]*")
_SUBSCRIPT = re.compile(
    rf"_([{_LATIN}0-9]+)|_\{{\s*(?:\\(?:mathrm|text)\{{(\w+)\}}|([{_LATIN}0-9]+))\s*\}}|([{_LOWERED}]+)"
)
_EXPONENT_FIRST = re.compile(r"(?:\^[0-9]|\^\{[0-9]+\})(?=_[0-9A-Za-z]|_\{\w+\})")
_SIGN = re.compile(r"\\[A-Za-z]+|\\.|\.\.\.?|\*\*|&&|<>|[<>=!]=|.", re.DOTALL)
_FONT_ARGUMENT = re.compile(r"\s*(?:\{\s*([A-Za-z]+|1)\s*\}|([A-Za-z1]))")
_ENVIRONMENT = re.compile(r"\\(begin|end)\{(cases|aligned|[pb]?matrix)\}")
_CELL_MARK = re.compile(
    r"&|\{\}(?= *[-+])|\\cr\b|\\\\(?:\[[^\]]*\])?|\\text\{\s*(?:if|for|when)\s*\}|\\quad *(?=\\text\{otherwise)"
)
_SPELLED_KEYWORD = re.compile(r"\\text\{(rate|scale|shape|loc|location|start) +\}(?!\s*=)")
_SPELLED_OPERATOR = re.compile(r"(?:sum|prod)(?=_\{|_[ij]\b)")
_DIGITS = re.compile("[0-9]+")
_LOWERED_RUN = re.compile(f"[{_LOWERED}]+")
_PRIMES = re.compile("['’′]+")
#: As symrisk's own values print: ``X.max()`` and ``Interval.open(0, 1)``.
_METHOD = re.compile(r"\.(sum|prod|mean|var|std|min|max|median|order)\(")
_OPEN_ENDS = re.compile(r"\.([LR]?open)(?=\()")
_HYPERGEOMETRIC = re.compile(r"\{\}_\{?([0-3])\}? ?F_\{?([0-3])\}?|([0-3₀-₃])F([0-3₀-₃])(?=\s*(?:\(|\\left))")
_RAISED_RUN = re.compile(f"[{_RAISED}]+")
_RANK = re.compile(f"₍([{_LOWERED}]+)₎")


def scan(text: str) -> list[Lexeme]:
    if len(text) > LONGEST_FORMULA:
        reason = f"A formula may have at most {LONGEST_FORMULA} characters, and this has {len(text)}."
        raise FormulaError(reason, text, LONGEST_FORMULA, LONGEST_FORMULA + 1)
    return _Scanner(text).run()


def _plain(char: str) -> str:
    """The ordinary form of a full-width, italic or variant character. Its place in the text stays the same."""
    if unicodedata.category(char) == "Cf":
        return " "
    plain = unicodedata.normalize("NFKC", char)
    return plain if len(plain) == 1 and char not in f"{_RAISED}{_LOWERED}₍₎𝟙ℝ" else char


def _spelled(word: str) -> str:
    """``word`` with its hats, bars and tildes as words."""
    marked = "".join(ACCENTS.get(char, char) for char in unicodedata.normalize("NFD", word))
    return unicodedata.normalize("NFC", marked)


class _Scanner:
    def __init__(self, text: str) -> None:
        self.original, self.text = text, "".join(map(_plain, text))
        self.at = self.depth = 0
        self.in_quotes = False
        self.environments: list[str] = []
        self.found: list[Lexeme] = []

    def run(self) -> list[Lexeme]:
        while self._skip_spaces():
            self._next()
        return self.found

    def _next(self) -> None:
        start, char = self.at, self.text[self.at]
        if series := self._take(_HYPERGEOMETRIC):
            self._respell("hyp{}f{}".format(*filter(None, series.groups())), start)
        elif number := self._take(_NUMBER):
            self._emit("NUMBER", number[0], start)
        elif spelled := self._take(_SPELLED_OPERATOR):
            self._emit("OPERATOR", spelled[0], start)
        elif word := self._take(_WORD):
            self._word(word[0], start)
        elif char in GREEK and char not in _OPERATORS:
            self.at += 1
            decoration = self._take(_DECORATION)
            self._name(GREEK[char] + _spelled(decoration[0] if decoration else ""), start)
        elif raised := self._take(_RAISED_RUN):
            self._emit("POWER", "^", start)
            self._respell(f"{{{raised[0]}}}", start)
        elif lowered := self._take(_LOWERED_RUN):
            self._respell(f"_{{{lowered[0]}}}", start)
        elif rank := self._take(_RANK):
            self._respell(f"_({rank[1]})", start)
        elif unicodedata.decomposition(char).startswith("<fraction>"):
            self.at += 1
            self._respell(rf"\frac{{{unicodedata.normalize('NFKC', char).replace('⁄', '}{')}}}", start)
        elif environment := self._take(_ENVIRONMENT):
            self._environment(environment[1], environment[2], start)
        elif self.environments and (mark := self._take(_CELL_MARK)):
            self._cell_mark(mark[0], start)
        elif keyword := self._take(_SPELLED_KEYWORD):
            self._respell(f"{keyword[1]}=", start)
        elif char in _QUOTES and (self.in_quotes or not self.text[:start][-1:].isalnum()):
            self.at += 1
            self.in_quotes = not self.in_quotes
        elif sign := self._take(_SIGN):
            self._sign(sign[0], start)

    def _sign(self, sign: str, start: int) -> None:
        if sign in _SIGNS:
            self._emit(_SIGNS[sign], _PLAIN.get(_SIGNS[sign]) or _BRACKETS.get(sign, sign), start)
            if sign == "_" and (digits := self._take(_DIGITS)):
                self._respell(f"{{{digits[0]}}}", start)
            elif sign == "_" and self.text[self.at : self.at + 1].isalnum():
                self._argument()
        elif sign in ("±", r"\pm"):
            self._emit("PLUS", "±", start)
        elif sign in ("∝", r"\propto"):
            self._emit("TILDE", "∝", start)
        elif sign in _RELATIONS:
            self._emit("RELATION", _RELATIONS[sign], start)
        elif sign in _ENCLOSING or sign in _ENCLOSED:
            self._respell(f"{_ENCLOSING[sign]}(" if sign in _ENCLOSING else ")", start)
        elif sign in _OPERATORS:
            self._emit("OPERATOR", _OPERATORS[sign], start)
        elif sign in _NAMED:
            self._name(_NAMED[sign], start)
        elif sign in ("√", "∛"):
            self._emit("RADICAL", "sqrt" if sign == "√" else "cbrt", start)
        elif sign in _FRACTIONS:
            self._emit("FRACTION", _FRACTIONS[sign], start)
            self._argument()
            self._argument()
        elif sign == r"\sqrt":
            self._emit("ROOT", "sqrt", start)
            if self._skip_spaces() and self.text[self.at] == "[":
                self._through_bracket("[", "]")
            self._argument()
        elif sign in _ACCENTS:
            self._accent(_ACCENTS[sign], start)
        elif sign in _FONTS and (word := self._take(_FONT_ARGUMENT)):
            self._word("indicator" if (word[1] or word[2]) == "1" else word[1] or word[2], start)
        elif sign not in _LAYOUT and not (sign == "." and not self.text[self.at :].strip(" $")):
            raise self._error(self._complaint(sign), start)

    def _environment(self, side: str, name: str, start: int) -> None:
        """Cases become ``piecewise((value, condition), ...)``, and a matrix becomes a list of rows."""
        opening, closing = {"cases": ("piecewise((", "))"), "aligned": ("", "")}.get(name, ("((", "))"))
        if side == "begin":
            self.environments.append(name)
            self._respell(opening, start)
        elif self.environments[-1:] == [name]:
            self.environments.pop()
            self._respell(closing, start)
        else:
            raise self._error(f"No {name} was begun.", start)

    def _cell_mark(self, mark: str, start: int) -> None:
        if self.environments[-1] == "aligned":  # only the lines of one formula
            return
        ahead = self.text[self.at :].lstrip()
        if mark.startswith(("\\\\", r"\cr")):
            if not _ENVIRONMENT.match(ahead) and not ahead.startswith(r"\quad"):  # an indented line continues its row
                self._respell("),(", start)
        elif not mark.startswith("{") and self.found[-1].kind != "COMMA":
            self._respell(",", start)

    def _complaint(self, sign: str) -> str:
        if sign == ".":
            return "A formula has no attributes. A statistic is written as in mean(X), and a decimal as in 0.5."
        if sign in _FONTS:
            return f"In a formula {sign} holds one name. Leave other words out."
        if sign.startswith("\\"):
            commands = (command for command in _COMMANDS if command.startswith("\\"))
            return f"The command {sign} is not known in formulas. {suggestion(sign, commands)}".strip()
        return f"The character {sign!r} ({unicodedata.name(sign, 'unnamed').lower()}) has no meaning in a formula."

    def _word(self, word: str, start: int) -> None:
        if word.lower() in _WORDS:
            self._emit(_WORDS[word.lower()], word, start)
        else:
            self._name(_spelled(word), start)

    def _name(self, name: str, start: int) -> None:
        if name == "psi" and (primes := self._take(_PRIMES)):
            self._respell(f"psi^{{({len(primes[0])})}}", start)
            return
        if method := self._take(_METHOD):
            self._respell(f"{method[1]}({name},", start)
            return
        if name == "Interval" and (ends := self._take(_OPEN_ENDS)):
            name += ends[1]
        exponent = self._take(_EXPONENT_FIRST)
        if subscript := self._take(_SUBSCRIPT):
            lowered = unicodedata.normalize("NFKC", next(filter(None, subscript.groups())))
            name = name if name in ("max", "min") and lowered in "ij" else f"{name}_{lowered}"
        self._emit("NAME", name, start)
        if exponent:
            self._respell(exponent[0], start)

    def _accent(self, accent: str, start: int) -> None:
        before = len(self.found)
        self._argument()
        inner = self.found[before + 1 : -1]
        if [lexeme.kind for lexeme in inner] != ["NAME"]:
            raise self._error(
                f"A {accent} goes over one letter. For the mean of an expression, write mean(...).", start
            )
        del self.found[before:]
        letter, bar, subscript = inner[0].value.partition("_")
        self._name(f"{letter}{accent}{bar}{subscript}", start)

    def _argument(self) -> None:
        """A LaTeX argument, which is a group or one character, as a group."""
        if not self._skip_spaces():
            raise self._error("The formula ends where this command needs an argument.", max(0, self.at - 1))
        start, char = self.at, self.text[self.at]
        self.depth += 1
        if self.depth > DEEPEST_NESTING:
            raise self._error(f"A formula may be nested at most {DEEPEST_NESTING} deep.", start)
        if char == "{":
            self._through_bracket("{", "}")
        elif char.isascii() and char.isalnum():
            self.at += 1
            self._respell(f"{{{char}}}", start)
        else:
            self._emit("OPEN", "{", start)
            self._next()
            self._emit("CLOSE", "}", start)
        self.depth -= 1

    def _through_bracket(self, opening: str, closing: str) -> None:
        start, level = self.at, 0
        while self._skip_spaces():
            before = self.at
            self._next()
            level += {opening: 1, closing: -1}.get(self.text[before : self.at], 0)
            if level == 0:
                return
        raise FormulaError(f"This {opening} is never closed.", self.original, start, start + 1)

    def _respell(self, spelling: str, start: int) -> None:
        for lexeme in _Scanner(unicodedata.normalize("NFKC", spelling)).run():
            self._emit(lexeme.kind, lexeme.value, start)

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def _skip_spaces(self) -> bool:
        """Whether any text is left."""
        while self.text[self.at : self.at + 1].isspace():
            self.at += 1
        return self.at < len(self.text)

    def _emit(self, kind: str, value: str, start: int) -> None:
        self.found.append(Lexeme(kind, value, start, self.at))

    def _error(self, reason: str, start: int) -> FormulaError:
        return FormulaError(reason, self.original, start, self.at)
