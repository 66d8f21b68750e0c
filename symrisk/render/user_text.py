"""Titles, names and statements. Mathematics between dollar signs is typeset; all else stays text, and nothing runs."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable

from symrisk.render.passage import markdown_math
from symrisk.render.user_math import SYMBOLS, safe_math

# A single dollar sign opens mathematics unless it looks like a price: "$5 and $10" is text, and "$ x $" is not.
_MATH = re.compile(
    r"\\\$"
    r"|\$\$(?P<display>[^$]+)\$\$|\\\[(?P<bracketed>(?:(?!\\\[)[^$])+?)\\\]"
    r"|\$(?P<inline>(?!\s)[^$]+(?<![\s\\])|\s[^$]+\s)\$(?![0-9])|\\\((?P<parenthesised>(?:(?!\\\()[^$])+?)\\\)"
)
_JOINERS = "\u200c\u200d"  # invisible, but part of how emoji and some scripts are spelt
_PARAGRAPH = re.compile(r"\n\s*\n")

_IN_LATEX = {
    **{char: f"\\{char}" for char in "%&#_{}"},
    **{char: f"${char}$" for char in "<>|"},
    **dict(
        zip(
            "ßøØłŁæÆœŒı",
            (rf"{{\{name}}}" for name in ["ss", "o", "O", "l", "L", "ae", "AE", "oe", "OE", "i"]),
            strict=True,
        )
    ),
    **dict(zip("‘’“”„–—‐‑¡¿", ("{`}", "{'}", "``", "''", ",,", "--", "---", "-", "-", "!`", "?`"), strict=True)),
    "\\": r"$\backslash$",
    "$": r"$\mathdollar$",
    "^": r"\^{}",
    "~": r"$\sim$",
    "`": "{`}",
    '"': "''",
    "[": "{[}",
    "]": "{]}",
    "…": r"\dots{}",
    "§": r"$\mathsection$",
    "£": r"$\mathsterling$",
    "€": "EUR",
    **dict.fromkeys(_JOINERS, ""),
}
#: Each combining mark as an accent on text, and on mathematics.
_ACCENTS = {
    "\u0300": ("`", "grave"),
    "\u0301": ("'", "acute"),
    "\u0302": ("^", "hat"),
    "\u0303": ("~", "tilde"),
    "\u0304": ("=", "bar"),
    "\u0305": ("=", "bar"),
    "\u0306": ("u", "breve"),
    "\u0307": (".", "dot"),
    "\u0308": ('"', "ddot"),
    "\u030a": ("r", "mathring"),
    "\u030b": ("H", "ddot"),
    "\u030c": ("v", "check"),
    "\u0323": ("d", ""),
    "\u0327": ("c", ""),
    "\u0328": ("c", ""),
}
_CLUSTER = re.compile("(.)([\u0300-\u036f]*)", re.DOTALL)
_IN_MARKDOWN = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "$": "<span>\\$</span>"} | {
    char: f"\\{char}" for char in "\\`*_[]#|~{}"
}
_STARTS_A_BLOCK = re.compile(r"^([0-9]*)([-+=]|(?<=[0-9])[.)])", re.MULTILINE)


def latex_text(text: str, *, one_line: bool = False) -> str:
    """``text`` for a document that loads only amsmath and amssymb. With ``one_line`` it may stand in a heading."""
    return _typeset(text, _latex_words, str, "\\[ {} \\]", one_line)


def markdown_text(text: str, *, one_line: bool = False) -> str:
    """``text`` as Markdown in which nothing but its mathematics is markup."""
    return _typeset(text, _markdown_words, markdown_math, "\n\n$${}$$\n\n", one_line)


def printable(text: str) -> str:
    """``text`` without the control characters that would move a terminal's cursor or turn a line round."""
    return "".join(char for char in text if char.isspace() or char in _JOINERS or unicodedata.category(char)[0] != "C")


def _typeset(text: str, words: Callable[[str], str], spelt: Callable[[str], str], display: str, one_line: bool) -> str:
    paragraphs = [text] if one_line else _PARAGRAPH.split(text)
    lines = (" ".join(printable(paragraph).split()) for paragraph in paragraphs)
    return "\n\n".join(_paragraph(line, words, spelt, "${}$" if one_line else display) for line in lines if line)


def _paragraph(text: str, words: Callable[[str], str], spelt: Callable[[str], str], display: str) -> str:
    written, done = [], 0
    for match in _MATH.finditer(text):
        written.append(words(text[done : match.start()]))
        done = match.end()
        if match.lastgroup is None:
            written.append(words("$"))
        elif (math := safe_math(match[match.lastgroup])) is None:
            written.append(words(match[0]))
        else:
            written.append((display if match.lastgroup in ("display", "bracketed") else "${}$").format(spelt(math)))
    return "".join([*written, words(text[done:])]).strip()


def _markdown_words(text: str) -> str:
    return _STARTS_A_BLOCK.sub(r"\1\\\2", "".join(_IN_MARKDOWN.get(char, char) for char in text))


def _latex_words(text: str) -> str:
    opened = re.sub(r'(?:^|(?<=[\s(]))"(?=\w)', "“", text)
    return "".join(_latex_letter(*cluster) for cluster in _CLUSTER.findall(unicodedata.normalize("NFD", opened)))


def _latex_letter(letter: str, marks: str) -> str:
    whole = unicodedata.normalize("NFC", letter + marks)
    if whole in SYMBOLS:
        return f"${{{SYMBOLS[whole]}}}$"
    accents = [_ACCENTS[mark] for mark in marks[:3] if mark in _ACCENTS]
    if letter in SYMBOLS:
        written = SYMBOLS[letter]
        for _, accent in accents:
            written = rf"\{accent}{{{written}}}" if accent else written
        return f"${{{written}}}$"
    if not letter.isascii() and letter not in _IN_LATEX:
        plain = unicodedata.normalize("NFKC", letter)
        # The standard fonts have no such letter. Its number keeps the place, where TeX would stop.
        return _latex_words(plain) if plain != letter else f"{{[}}U+{ord(letter):04X}{{]}}"
    written = _IN_LATEX.get(letter, letter)
    for accent, _ in accents if letter.isalpha() else ():
        written = rf"\{accent}{{{written}}}"
    return written
