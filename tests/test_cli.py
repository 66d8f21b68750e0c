import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from typer.testing import CliRunner

from symrisk import Derivation, Document
from symrisk.cli import app
from symrisk.numeric.report import CheckReport
from tests.tools import needs

ROOT = Path(__file__).parents[1]
PROBLEM = '[[problem]]\nmodel = "X1..Xn ~ Ber(p)"\nestimators = { T = "Xbar" }\n'


def symrisk(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_binomial_sheet_is_answered_and_checked():
    run = symrisk("solve", ROOT / "examples/binomial.toml", "-o", "hw.tex")
    assert run.exit_code == 0
    assert all(answer in run.stdout for answer in ("p*(1 - p)/n", "1/(4*n)", "1/(6*n)", "n >= 20"))
    assert "12 of 12 checks passed" in run.stdout
    assert r"\boxed{n \ge 20}" in Path("hw.tex").read_text()


def test_the_course_sheet_comes_out_in_all_five_formats_and_its_notebook_reruns():
    needs("pdflatex")
    outputs = [f"--output=hw.{suffix}" for suffix in ("tex", "pdf", "md", "ipynb", "json")]
    run = symrisk("solve", ROOT / "examples/course.toml", *outputs)
    assert (run.exit_code, run.stderr) == (0, "")
    assert "2 of your 2 answers right" in run.stdout
    assert Path("hw.pdf").read_bytes().startswith(b"%PDF")
    assert Document.load("hw.json").latex().replace("homework-figure", "hw-figure") == Path("hw.tex").read_text()
    assert {path.name for path in Path().glob("hw-*")} == {
        f"hw-figure-{k}.{kind}" for k in "12" for kind in ("pdf", "png")
    }

    notebook = nbformat.read("hw.ipynb", as_version=4)
    stored = [sorted(output.data) for cell in notebook.cells for output in cell.get("outputs", ())]
    NotebookClient(notebook, timeout=600).execute()
    assert len(stored) == 23
    assert [sorted(output.data) for cell in notebook.cells for output in cell.get("outputs", ())] == stored


def test_the_starter_file_solves_and_is_never_replaced():
    assert symrisk("new").exit_code == 0
    assert symrisk("solve", "problems.toml", "--no-check").exit_code == 0
    Path("problems.toml").write_text("mine")
    assert symrisk("new").exit_code == 2
    assert Path("problems.toml").read_text() == "mine"


@pytest.mark.parametrize(
    ("rest", "status", "is_replaced"),
    [
        ('answers = { "mse(T)" = "p(1-p)/n" }', 0, True),
        ('answers = { "mse(T)" = "p/n" }', 1, True),
        ('ask = ["mes(T)", "mse(T)"]', 1, True),
        ('ask = ["mes(T)"]', 1, False),
        ('ask = ["mse(T)"]\ntarget = "p("', 2, False),
        ('ask = ["mse(T)"', 2, False),
    ],
)
def test_the_exit_status_and_what_becomes_of_an_earlier_output(rest, status, is_replaced):
    Path("hw.toml").write_text(PROBLEM + rest)
    Path("hw.md").write_text("mine")
    assert symrisk("solve", "hw.toml", "-o", "hw.md", "--no-check").exit_code == status
    assert (Path("hw.md").read_text("utf-8") != "mine") == is_replaced


def test_a_failed_check_is_reported_everywhere(monkeypatch):
    monkeypatch.setattr(Derivation, "check", lambda self, timeout: CheckReport(False))
    Path("hw.toml").write_text(PROBLEM + 'ask = ["mse(T)"]')
    run = symrisk("solve", "hw.toml", "-o", "hw.md")
    assert run.exit_code == 1
    assert "FAILED" in run.stdout
    assert "check disagrees" in Path("hw.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.toml"], "cannot be read"),
        (["."], "cannot be read"),
        (["hw.toml", "-o", "hw.docx"], "names no format"),
        (["hw.toml", "-o", "nowhere/hw.tex"], "no folder"),
        (["hw.toml", "--timeout", "0"], "positive"),
    ],
)
def test_what_cannot_be_read_or_written_exits_with_2(arguments, words):
    Path("hw.toml").write_text(PROBLEM + 'ask = ["mse(T)"]')
    run = symrisk("solve", *arguments)
    assert (run.exit_code, run.stdout) == (2, "")
    assert words in run.stderr


def test_a_warning_is_one_plain_line():
    Path("hw.toml").write_text(PROBLEM + 'ask = ["mse(T + p)"]')
    assert symrisk("solve", "hw.toml", "--no-check").stderr.startswith("Warning: The estimator")


def test_jobs_give_the_same_output_from_python_dash_m():
    Path("hw.toml").write_text(PROBLEM + 'ask = ["mse(T)", "bias(T)", "variance(T)"]')
    command = [sys.executable, "-m", "symrisk", "solve", "hw.toml", "--jobs", "2"]
    assert (
        subprocess.run(command, capture_output=True, text=True, check=True).stdout == symrisk("solve", "hw.toml").stdout
    )


def test_help_lists_the_commands_and_the_questions():
    assert all(command in symrisk("--help").stdout for command in ("solve", "new", "questions"))
    assert "minimize_risk(T, c, loss=" in symrisk("questions").stdout
