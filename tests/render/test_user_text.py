from random import Random

import pytest
from markdown_it import MarkdownIt

from symrisk import Homework
from symrisk.render.user_math import safe_math
from symrisk.render.user_text import latex_text, markdown_text
from tests.tools import needs

HOSTILE = [
    r"100% & a_b #3 \ { } ~ ^ ^^5c $",
    r"\input{/nowhere} and $\input{/nowhere}$ and $$\write18{x}$$ and \(\def\x{}\)",
    r"\end{document} $\end{document}$ $}$ ${$ $a^b^c$ $\frac{1}$ $\left($ $a & b$ $a \\ b$ $^^5cinput{x}$",
    r"<script>alert(1)</script> $<script>alert(1)</script>$ $\text{<b>}$ <img src=x>",
    r"[link](javascript:x) $[link](javascript:x)$ ![i](x) $\href{javascript:x}{y}$",
    "Ångström, Erdős, Čech, naïve, Straße, θ̂ ≤ σ², Ω, 中文, 🎲, \x00\x1b[31m\u202e",
    "# not a heading\n\n- not a list\n\n1. nor this\n\n```\n\n    indented *and* _plain_\n\n---",
]


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("100% of A & B_1 #3", r"100\% of A \& B\_1 \#3"),
        (r"for all $\theta > 0$", r"for all $\theta  > 0$"),
        ("$θ ≤ 5%$", r"$\theta \le 5\%$"),
        ("costs $5 or $10", r"costs $\mathdollar$5 or $\mathdollar$10"),
        ("$$x^2$$", r"\[ x^{2} \]"),
        ("Erdős", r"Erd\H{o}s"),
        ("one\ntwo\n\nthree", "one two\n\nthree"),
    ],
)
def test_only_mathematics_between_dollar_signs_is_typeset(text, latex):
    assert latex_text(text) == latex


@pytest.mark.parametrize("math", [r"\input{x}", r"\csname x\endcsname", "^^5c", "a^b^c", r"\frac{1}", "{", r"\left("])
def test_what_is_not_plain_mathematics_is_not_passed_on(math):
    assert safe_math(math) is None


@pytest.mark.parametrize("text", HOSTILE)
def test_nothing_in_users_text_becomes_markup(text):
    tokens = MarkdownIt().parse(markdown_text(text))
    assert {token.type for token in tokens} == {"paragraph_open", "inline", "paragraph_close"}
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.content for child in inline if child.type != "text"} <= {"<span>", "</span>"}


def random_mathematics(count):
    pieces = r"""a 1 _ ^ ' { } { } \frac \sqrt [ ] \hat \left \right ( ) . \big \text \sum \limits & \\ \begin{cases}
    \end{cases} θ ² ₁ \mathbb \boxed \, \{ < % \bmod \displaystyle \overset \log \xrightarrow ~"""
    random = Random(0)
    formulas = (" ".join(random.choices(pieces.split(), k=random.randint(1, 7))) for _ in range(count))
    return [formula for formula in formulas if safe_math(formula)]


def test_whatever_users_write_the_document_compiles(tmp_path):
    needs("pdflatex")
    sheet = Homework(HOSTILE[0], author=HOSTILE[1])
    for text in HOSTILE:
        sheet.problem(text, statement=text).part(text, title=text)
    sheet.problem(statement=" ".join(map(chr, [*range(0x20, 0x500), *range(0x2000, 0x2300)])))
    sheet.problem(statement="\n\n".join(f"${formula}$" for formula in random_mathematics(4000)))
    sheet.save(tmp_path / "text.pdf")
    assert (tmp_path / "text.pdf").read_bytes().startswith(b"%PDF")
