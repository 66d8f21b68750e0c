r"""The LaTeX of a symbol's name: ``lam`` is λ, ``phat1`` is p̂₁, ``sigma2`` is σ². A name is the user's text."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi "
    "psi omega varepsilon vartheta varphi Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega ell"
)
_LETTERS = {name: rf"\{name}" for name in _GREEK.split()} | {
    "lam": r"\lambda",
    "lamda": r"\lambda",
    "Lamda": r"\Lambda",
    "eps": r"\varepsilon",
    "epsilon": r"\varepsilon",
    "sig": r"\sigma",
}
_ACCENTS = {"hat": r"\hat", "bar": r"\bar", "tilde": r"\tilde", "check": r"\check"}
_MARKS = {"\u0302": "hat", "\u0304": "bar", "\u0305": "bar", "\u0303": "tilde"}
_NAME = re.compile(
    r"(?P<stem>[A-Za-z]+?)_?(?P<accent>hat|bar|tilde|check|star)?(?:(?P<digits>\d+)|_(?P<suffix>.+))?", re.S
)


def names_latex(names: Collection[str], samples: Collection[str] = ()) -> dict[str, str]:
    """Letters for the names of one problem. Of two that would look alike, such as ``sig`` and ``sigma``, one is a word.

    So is a name that looks like a draw from one of the ``samples``, or like its mean.
    """
    taken = {name_latex(f"{sample}bar") for sample in samples}
    draws = tuple(f"{name_latex(sample)}_{{" for sample in samples)
    written = {}
    for name in sorted(names, key=lambda name: (name not in _GREEK.split(), len(name), name)):
        letter = name_latex(name, names)
        is_draw = name not in samples and letter.startswith(draws) and re.search(r"\{([1-9]\d*|[ijn])\}$", letter)
        written[name] = _word(name) if letter in taken or is_draw else letter
        taken.add(written[name])
    return written


def name_latex(name: str, other_names: Collection[str] = ()) -> str:
    """``other_names`` tells σ₂, beside σ or σ₁, from σ²."""
    parts = _NAME.fullmatch(_spelled(name))
    if parts is None:
        return _word(name)
    stem, accent, suffix = parts["stem"], parts["accent"], parts["digits"] or parts["suffix"]
    letter = _LETTERS.get(stem) or (stem if len(stem) == 1 else _word(stem))
    letter = rf"{_ACCENTS[accent]}{{{letter}}}" if accent in _ACCENTS else letter
    star = "^{*}" if accent == "star" else ""
    if parts["digits"] == "2" and stem in ("sigma", "tau") and not star:
        siblings = {f"{stem}{accent or ''}{number}" for number in ("", "1", "3")}
        if siblings.isdisjoint(_spelled(other).replace("_", "") for other in other_names):
            return f"{letter}^{{2}}"
    if suffix is None:
        return letter + star
    below = suffix if re.fullmatch(r"[0-9]+|[A-Za-z]", suffix) else _LETTERS.get(suffix) or _word(suffix)
    return f"{letter}_{{{below}}}{star}"


def _spelled(name: str) -> str:
    """Greek letters, accents and subscript digits in ASCII."""
    return "".join(_MARKS.get(char) or _greek_name(char) or char for char in unicodedata.normalize("NFKD", name))


def _greek_name(char: str) -> str | None:
    described = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(char, ""))
    return described and (described[2].lower() if described[1] == "SMALL" else described[2].capitalize())


def _word(text: str) -> str:
    """Upright, and reduced to characters that are safe in any formula."""
    plain = (char for char in _spelled(text) if not unicodedata.combining(char))
    spaced = "".join(char if char.isascii() and (char.isalnum() or char in "'+-*.,") else " " for char in plain)
    return r"\mathrm{" + (r"\,".join(spaced.split()) or "?") + "}"
