import json
import re
import subprocess
from pathlib import Path

import nbformat
import pytest
import sympy as sp
from matplotlib.figure import Figure

import symrisk as sr
from symrisk import Document, Homework, ModelError
from symrisk.homework.writing import label_of
from tests.tools import needs

n, p, a, b = sp.symbols("n p a b")
X = sr.Sample("X", sr.Bernoulli(p), n)
T = (X.sum() + 1) / (n + 2)
HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def sheet():
    figure = Figure(figsize=(2, 1))
    figure.subplots().plot([0, 1])
    posterior_mean = sr.posterior_mean(X, {p: sr.Beta(a, b)})
    made = Homework("Set 1", author="Stat & ML")
    first = made.problem("Add one", statement="Toss a coin $n$ times.", estimators={"ptilde": T})
    first.part(sr.bias(T, p), "It vanishes only at $p = 1/2$.", answer="0")
    first.part(sr.mse(T, p), form="variance+bias").part(figure, title="A sketch.")
    made.problem(estimators={"delta": posterior_mean}).part(sr.bias(posterior_mean, p))
    return made


def run_cells(path):
    """The value of each code cell that shows one."""
    notebook, names, shown = nbformat.read(path, as_version=4), {}, []
    nbformat.validate(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "code" and cell.outputs:
            shown.append(eval(cell.source, names))
        elif cell.cell_type == "code":
            exec(cell.source, names)
    return shown


def test_notation_is_set_up_once_and_a_later_part_cites_an_earlier(sheet):
    first, _ = sheet.latex().split("Problem 2")
    assert first.count("be independent") == 1
    assert r"\tilde{p}" in first
    assert "By (a)" in first
    assert re.findall(r"\\paragraph\{\((\w)\)", first) == ["a", "b", "c"]
    assert "is wrong" in first


def test_an_estimator_that_no_part_derives_is_derived_first(sheet):
    opening = sheet.markdown().split("Problem 2")[1].split("(a)")[0]
    assert "Bayes' theorem" in opening


def test_less_detail_is_shorter_and_keeps_every_answer(sheet):
    pages = [sheet.latex(detail=detail) for detail in ("answer", "outline", "full")]
    assert len(pages[0]) < len(pages[1]) < len(pages[2])
    assert len({page.count(r"\boxed") for page in pages}) == 1


def test_the_questions_alone_give_nothing_away(sheet, tmp_path):
    sheet.save(tmp_path / "set.json", questions_only=True)
    stored = (tmp_path / "set.json").read_text("utf-8")
    assert "Find the bias" in stored
    assert "be the posterior mean" in stored
    assert not re.search(r'boxed|vanishes|is wrong|"png"|a \+ b|"value": "', stored)


def test_tex_builds_in_one_pass_with_its_figure_beside_it(sheet, tmp_path):
    needs("pdflatex")
    sheet.save(tmp_path / "my set #1.tex")
    source = (tmp_path / "my set #1.tex").rename(tmp_path / "main.tex").read_text("ascii")
    packages = ",".join(re.findall(r"\\usepackage(?:\[.*?\])?\{(.*?)\}", source)).split(",")
    assert sorted(packages) == ["amsmath", "amssymb", "geometry", "graphicx"]
    run = subprocess.run(["pdflatex", "-interaction=nonstopmode", "main.tex"], cwd=tmp_path, capture_output=True)
    assert run.returncode == 0
    assert not re.search(b"Overfull|Rerun", run.stdout)


def test_a_fragment_is_the_body_alone(sheet):
    fragment = sheet.latex(fragment=True)
    assert "{document}" not in fragment
    assert fragment.split("\n", 1)[1].strip() in sheet.latex()


def test_markdown_links_to_its_figure(sheet, tmp_path):
    sheet.save(tmp_path / "set.md")
    (name,) = re.findall(r"!\[Figure\]\((.*)\)", (tmp_path / "set.md").read_text("utf-8"))
    assert (tmp_path / name).read_bytes().startswith(b"\x89PNG")


def test_without_tex_the_source_is_kept_and_no_file_is_replaced(sheet, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("set.pdf", "set.tex"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(sr.SymriskError, match=r"Install TeX Live.*set-2\.tex"):
        sheet.save(tmp_path / "set.pdf")
    assert (tmp_path / "set.pdf").read_text() == (tmp_path / "set.tex").read_text() == "mine"
    assert r"\begin{document}" in (tmp_path / "set-2.tex").read_text()


def test_a_write_that_fails_half_way_leaves_the_file_as_it_was(sheet, tmp_path, monkeypatch):
    def half(path, content):
        with path.open("wb") as file:
            file.write(content[:10])
        raise OSError(28, "No space left on device")

    (tmp_path / "set.md").write_text("mine")
    monkeypatch.setattr(Path, "write_bytes", half)
    with pytest.raises(sr.SymriskError, match="No space"):
        sheet.save(tmp_path / "set.md")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"set.md": "mine"}


def test_a_notebook_reruns_to_the_same_answers(sheet, tmp_path):
    sheet.save(tmp_path / "set.ipynb")
    expected = [result.derivation.value for result in sheet.results if result.derivation is not None]
    assert [derivation.value for derivation in run_cells(tmp_path / "set.ipynb")] == expected


def test_a_notebook_reruns_whatever_the_names(tmp_path):
    rate, clash, k, t, x = sp.Symbol("lambda", positive=True), sp.Symbol("sqrt"), sp.Symbol('k"\n'), *sp.symbols("t x")
    Y = sr.Sample("1 Y", sr.Gamma(k, rate=rate), n)
    Z = sr.Observation("mse", sr.Continuous(2 * x, x, sp.Interval(0, 1)))
    derivations = [
        sr.risk(Y.mean(lambda y: y**2) / sp.sqrt(n), rate, loss=sp.Lambda((t, a), clash * (a - t) ** 2 / 2)),
        sr.mse(Y[1] + Z + sp.Rational(1, 3), rate, assume=[k > 1]),
        sr.risk(Y.var(), 1 / rate, loss=sr.WeightedSquaredLoss(sp.Lambda(t, 1 / t))),
    ]
    sheet = Homework()
    sheet.problem(estimators={"class": Y.var()}).part(*derivations)
    sheet.save(tmp_path / "set.ipynb")
    assert [one.value for one in run_cells(tmp_path / "set.ipynb")] == [one.value for one in derivations]


def test_json_is_loaded_again(sheet, tmp_path):
    sheet.save(tmp_path / "set.json")
    loaded = Document.load(tmp_path / "set.json")
    assert json.loads((tmp_path / "set.json").read_bytes())["version"] == 1
    assert loaded == sheet.document()
    assert loaded.latex() == sheet.latex()
    assert loaded.problems[0].parts[0].blocks[0].correct is False


def test_a_file_of_version_1_opens():
    """The file is never regenerated: it stands for what users have stored."""
    document = Document.load(HERE / "stored_version_1.json")
    solution = document.problems[0].parts[0].blocks[0]
    assert (solution.question, solution.value, solution.checked) == ("mse(T)", "p*(1 - p)/n", True)
    assert r"\boxed{\frac{p (1 - p)}{n}}" in document.latex()
    assert document.problems[0].parts[1].blocks[0].picture.png.startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"format": "symrisk-homework", "version": 2}', "later symrisk"),
        ('{"format": "symrisk-homework", "version": 1, "problems": [{"parts": [{"label": 1}]}]}', "damaged"),
        ('{"format": "symrisk-homework", "vers', "damaged"),
        ("[]", "not a document"),
    ],
)
def test_json_that_cannot_be_opened_says_why(tmp_path, content, words):
    (tmp_path / "set.json").write_text(content)
    with pytest.raises(ModelError, match=words):
        Document.load(tmp_path / "set.json")


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (lambda sheet: sheet.save("set.docx"), "names no format"),
        (lambda sheet: sheet.save("set.md", fragment=True), "Only a .tex"),
        (lambda sheet: sheet.latex(detail="brief"), "detail must be"),
        (lambda sheet: sheet.problem().part(p), "must be text"),
        (lambda sheet: sheet.problem().part("Words.", answer="1"), "has none"),
        (lambda sheet: sheet.problem().part(sr.bias(T, p), form="weighted"), "no form"),
        (lambda sheet: sheet.problem(estimators={"T": "mean(X)"}), "never evaluated"),
    ],
)
def test_bad_input_names_the_cause(act, words):
    with pytest.raises(ModelError, match=words):
        act(Homework())


def test_letters_go_on_past_z():
    assert [label_of(place) for place in (0, 25, 26, 27, 702)] == ["a", "z", "aa", "ab", "aaa"]
