"""Mathematics typed by a user, passed on only if it is well formed and made of commands that do nothing but typeset."""

from __future__ import annotations

import re
import unicodedata

_GREEK = (
    "αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ϑvartheta ιiota κkappa λlambda μmu νnu ξxi πpi "
    "ρrho σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma "
    "ΥUpsilon ΦPhi ΨPsi ΩOmega µmu"
)
_SIGNS = (
    "≤le ≥ge ≠ne ≈approx ≡equiv ∼sim ∝propto ±pm ∓mp ×times ·cdot ⋅cdot ÷div ∞infty ∈in ∉notin ⊂subset ⊆subseteq ∪cup "
    "∩cap ∅emptyset →to ←leftarrow ↦mapsto ⇒Rightarrow ⇔Leftrightarrow ∀forall ∃exists ∂partial ∇nabla ∑sum ∏prod ∫int "
    "√surd ⊥perp ∣mid ‖Vert ⋯cdots ℓell •bullet ¬neg ∧wedge ∨vee ≪ll ≫gg"
)
#: Characters that only mathematics can typeset.
SYMBOLS = {
    **{entry[0]: f"\\{entry[1:]}" for entry in f"{_GREEK} {_SIGNS}".split()},
    **{greek: rf"\mathrm{{{latin}}}" for greek, latin in zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True)},
    **{char: rf"\mathbb{{{letter}}}" for char, letter in zip("ℝℕℤℚℂℙ𝔼", "RNZQCPE", strict=True)},
    **{char: f"{{}}^{{{plain}}}" for char, plain in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ", "0123456789+-n", strict=True)},
    **{char: f"{{}}_{{{plain}}}" for char, plain in zip("₀₁₂₃₄₅₆₇₈₉ₙᵢⱼₖ₍₎", "0123456789nijk()", strict=True)},
    "ο": "o",
    "−": "-",
    "°": r"{}^{\circ}",
    "′": r"{}^{\prime}",
}
_OTHER_COMMANDS = r"""
    varrho varpi leq geq neq leqslant geqslant simeq cong asymp prec succ preceq succeq supset supseteq setminus
    varnothing rightarrow longrightarrow Leftarrow Longrightarrow leftrightarrow iff implies uparrow downarrow
    rightsquigarrow iint bigcup bigcap ldots dots vdots ddots circ ast star prime top land lor lnot oplus otimes colon
    vert lvert rvert lVert rVert langle rangle lfloor rfloor lceil rceil lbrace rbrace parallel backslash exp log ln lim
    liminf limsup sup inf max min arg sin cos tan sinh cosh tanh arcsin arccos arctan det dim Pr bmod quad qquad
    displaystyle textstyle , ; : ! | % # & _
"""
_PLAIN_COMMANDS = {command for command in SYMBOLS.values() if command[1:].isalpha()} | {
    f"\\{name}" for name in _OTHER_COMMANDS.split()
}
_OF_ONE_ARGUMENT = r"""
    hat widehat tilde widetilde bar overline underline vec dot ddot check mathrm mathbf mathit mathsf mathcal mathbb
    mathfrak boldsymbol boxed xrightarrow sqrt
"""
_ARGUMENTS = {
    **dict.fromkeys(
        _OF_ONE_ARGUMENT.split(),
        1,
    ),
    **dict.fromkeys(["frac", "dfrac", "tfrac", "binom", "dbinom", "tbinom", "overset", "underset", "stackrel"], 2),
}
_RESPELLED = {
    "%": r"\%",
    "#": r"\#",
    "…": r"\dots",
    "’": "'",
    "–": "-",
    "\\ ": "~",
    r"\{": r"\lbrace",
    r"\}": r"\rbrace",
    r"\lt": "<",
    r"\gt": ">",
    r"\operatorname": r"\mathrm",
    r"\bm": r"\boldsymbol",
    r"\mathbbm": r"\mathbf",
    r"\mbox": r"\text",
}
_NAMED_DELIMITERS = r"""
    \lbrace \rbrace \| \vert \Vert \lvert \rvert \lVert \rVert \langle \rangle
"""
_DELIMITERS = {*"()[]|./", *_NAMED_DELIMITERS.split()}
_DELIMITERS |= {r"\lfloor", r"\rfloor", r"\lceil", r"\rceil"}
_SIZES = {f"\\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r")}
_TEXT = {r"\text", r"\textrm", r"\textbf", r"\textit"}
#: With the most columns that each takes.
_ENVIRONMENTS = {"cases": 2, "aligned": 10, "matrix": 10, "pmatrix": 10, "bmatrix": 10}
_OVER = {"\u0302": "hat", "\u0303": "tilde", "\u0304": "bar", "\u0305": "bar"}
_TOKEN = re.compile(r"\\(?:begin|end)\{[a-z]+\}|\\[A-Za-z]+|\\.|.[\u0302-\u0305]?", re.DOTALL)
_DEEPEST, _LONGEST = 20, 2000


class _Malformed(Exception):
    pass


def safe_math(text: str) -> str | None:
    """``text`` in a form that LaTeX and KaTeX both accept; ``None`` if it is not plainly mathematics."""
    if len(text) > _LONGEST:
        return None
    decomposed = "".join(char if char in SYMBOLS else unicodedata.normalize("NFD", char) for char in text)
    reader = _Reader([_RESPELLED.get(token, token) for token in _TOKEN.findall(decomposed)])
    try:
        written = reader.formula(0)
    except _Malformed:
        return None
    return None if reader.peek() else written.strip() or None


class _Reader:
    def __init__(self, tokens: list[str]) -> None:
        self.tokens = tokens[::-1]

    def peek(self) -> str:
        while self.tokens and self.tokens[-1].isspace():
            self.tokens.pop()
        return self.tokens[-1] if self.tokens else ""

    def take(self, expected: str | None = None) -> str:
        if not self.peek() or expected not in (None, self.peek()):
            raise _Malformed
        return self.tokens.pop()

    def formula(self, depth: int, until: str = "}") -> str:
        """Up to whatever closes it. An atom has at most one subscript and one superscript."""
        written: list[str] = []
        scripts = ""
        while (token := self.peek()) not in ("", "}", "&", r"\\", r"\right", until) and not token.startswith(r"\end"):
            if token in ("_", "^", "'"):
                if (token != "_" and "^" in scripts) or (token == "_" and "_" in scripts):
                    raise _Malformed
                if token != "_" and "'" in scripts[:-1] and scripts.endswith("_"):
                    raise _Malformed
                scripts += self.take()
                written.append(token if token == "'" else token + self.argument(depth))
            elif token == r"\limits" and written[-1:] in ([r"\sum "], [r"\prod "], [r"\int "], [r"\lim "]):
                written.append(self.take())
            else:
                scripts = ""
                written.append(self.atom(depth))
        # Where a page has no mathematics, "](" would make a link.
        return "".join(written).replace("](", "] (")

    def argument(self, depth: int) -> str:
        return self.atom(depth) if self.peek() == "{" else f"{{{self.atom(depth + 1).strip()}}}"

    def atom(self, depth: int) -> str:
        if depth > _DEEPEST:
            raise _Malformed
        token = self.take()
        if token == "{":
            return f"{{{self.formula(depth + 1).strip()}{self.take('}')}"
        if token[-1] in _OVER and not token.startswith("\\"):
            return rf"\{_OVER[token[-1]]}{{{_symbol(token[0])}}}"
        if token == r"\left":
            return rf"\left{self.delimiter()}{self.formula(depth + 1)}" + self.take(r"\right") + self.delimiter()
        if token in _SIZES:
            return token + self.delimiter()
        if token in _TEXT:
            return f"{token}{{{self.words()}}}"
        if token.startswith(r"\begin{") and token[7:-1] in _ENVIRONMENTS:
            return self.environment(token[7:-1], depth + 1)
        if token == r"\sqrt" and self.peek() == "[":
            token += f"{self.take()}{{{self.formula(depth + 1, until=']')}}}{self.take(']')}"
            return token + self.argument(depth)
        if token.startswith("\\") and token[1:] in _ARGUMENTS:
            return token + "".join(self.argument(depth) for _ in range(_ARGUMENTS[token[1:]]))
        return _symbol(token)

    def delimiter(self) -> str:
        if self.peek() not in _DELIMITERS:
            raise _Malformed
        return _spaced(self.take())

    def words(self) -> str:
        self.take("{")
        words = ""
        while self.tokens and re.fullmatch(r"[A-Za-z0-9 .,;:()'=+/!?-]", self.tokens[-1]):
            words += self.tokens.pop()
        self.take("}")
        return words

    def environment(self, name: str, depth: int) -> str:
        written, columns = rf"\begin{{{name}}} {{}}" + self.formula(depth), 1
        while self.peek() in ("&", r"\\"):
            columns = columns + 1 if self.peek() == "&" else 1
            if columns > _ENVIRONMENTS[name]:
                raise _Malformed
            written += f" {self.take()} {{}}{self.formula(depth)}"
        return written + self.take(rf"\end{{{name}}}")


def _symbol(token: str) -> str:
    if token in ("<", ">"):
        return f" {token} "  # set apart, it cannot open a tag
    if token in SYMBOLS:
        return f"{{{SYMBOLS[token]}}}" if SYMBOLS[token].startswith("{}") else _spaced(SYMBOLS[token])
    if token in _PLAIN_COMMANDS or re.fullmatch(r"[A-Za-z0-9+*/=()\[\]|.,;:!?~-]", token):
        return _spaced(token)
    raise _Malformed


def _spaced(token: str) -> str:
    return f"{token} " if token.startswith("\\") and token[-1].isalpha() else token
