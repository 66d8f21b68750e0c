"""The many spellings of one name: ``μ₀``, ``mu_0``, ``mu0`` and ``\\mu_{0}`` all mean the same."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterable

_LOWER = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "sigma sigma tau upsilon phi chi psi omega"
)
GREEK = {chr(ord("α") + place): name for place, name in enumerate(_LOWER.split())}
GREEK |= {letter.upper(): name.title() for letter, name in GREEK.items()}

ACCENTS = {"\u0302": "hat", "\u0303": "tilde", "\u0304": "bar", "\u0305": "bar"}

_IN_FULL = {"lam": "lambda", "lamda": "lambda", "eps": "epsilon"}
_SHORTENED = re.compile(r"^(?:lamda|lam|eps)(?=$|[\d_]|hat|tilde|bar)")
_LETTER = re.compile(rf"(?:[^\W\d_]|{'|'.join(GREEK.values())}|lam|lamda|eps)(?:\d*|_[^\W_]+)")


def key_of(name: str) -> str:
    """What all spellings of a name share."""
    return _SHORTENED.sub(lambda short: _IN_FULL[short[0]], name).replace("_", "")


def is_letter(name: str) -> bool:
    """Whether ``name`` is one Latin or Greek letter, perhaps with a subscript: what a new constant may be called."""
    return bool(_LETTER.fullmatch(name)) and not name.endswith(tuple(ACCENTS.values()))


def folded(word: str) -> str:
    """A word of the vocabulary, whatever its letter case, accents, spaces, hyphens and underscores."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFD", word)).casefold()


def suggestion(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """The sentence that offers the nearest of ``choices``; ``otherwise`` if none is near."""
    spelled = {folded(choice): choice for choice in sorted(choices)}
    nearest = difflib.get_close_matches(folded(word), spelled, n=1)
    return f"Did you mean {spelled[nearest[0]]}?" if nearest else otherwise
