"""The ``symrisk`` command."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from enum import StrEnum
from importlib import metadata, resources
from inspect import getdoc
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from symrisk.errors import SymriskError
from symrisk.homework import Homework, solve_file
from symrisk.homework.files.questions import usage_of
from symrisk.homework.invocation import questions
from symrisk.homework.saving import require_writable
from symrisk.homework.summary import summary
from symrisk.questions.derivation import DEFAULT_TIMEOUT
from symrisk.render.user_text import printable

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Detail(StrEnum):
    FULL = "full"
    OUTLINE = "outline"
    ANSWER = "answer"


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"symrisk {metadata.version('symrisk')}")
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Worked, checked solutions to problems in statistical decision theory.

    Start with `symrisk new hw.toml`, then run `symrisk solve hw.toml -o hw.pdf`.
    """


@app.command()
def solve(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A problem file, in TOML.", show_default=False)],
    outputs: Annotated[
        list[Path] | None,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            help="Write the solutions as .tex, .pdf, .md, .ipynb or .json. May be repeated.",
        ),
    ] = None,
    detail: Annotated[Detail, typer.Option(help="How much of the working to write.")] = Detail.FULL,
    questions_only: Annotated[
        bool, typer.Option("--questions-only", help="Write the sheet without solutions.")
    ] = False,
    fragment: Annotated[bool, typer.Option("--fragment", help="Write only the body of the .tex file.")] = False,
    check: Annotated[bool, typer.Option(help="Recompute each answer numerically.")] = True,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The limit for each question, and again for its check.")
    ] = DEFAULT_TIMEOUT,
    jobs: Annotated[
        int, typer.Option("--jobs", "-j", min=1, max=61, metavar="N", help="Processes to share the questions.")
    ] = 1,
) -> None:
    """Answer and check a problem file, and write the solutions.

    The exit status is 1 if a question or a check fails or one of your answers is wrong,
    and 2 if the file cannot be read or an output cannot be written.
    """
    try:
        for output in outputs or ():
            require_writable(output, fragment=fragment)
        homework = _solved(file, check, timeout, jobs)
        for line in summary(homework):
            typer.echo(printable(line))
        for result in homework.results:
            if result.message is not None:
                _complain(result.message)
        for output in outputs or ():
            if output.exists() and not any(result.is_answered for result in homework.results):
                _complain(f"No question was answered, so {output} is left as it was.")
            else:
                homework.save(output, detail=detail.value, questions_only=questions_only, fragment=fragment)
                typer.echo(f"Wrote {output}.")
    except SymriskError as error:
        _give_up(str(error))
    raise typer.Exit(0 if homework.passed else 1)


@app.command()
def new(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The file to create.")] = Path("problems.toml"),
) -> None:
    """Write a starter problem file, with comments. An existing file is never replaced."""
    starter = resources.files("symrisk.homework").joinpath("starter.toml").read_text("utf-8")
    try:
        with file.open("x", encoding="utf-8") as created:
            created.write(starter.replace("THIS_FILE", " ".join(file.name.split())))
    except OSError as error:
        _give_up(f"{file} cannot be created: {error.strerror}. Choose another name.")
    typer.echo(f"Wrote {file}. Edit it, then run: symrisk solve {file} -o solutions.pdf")


@app.command("questions")
def list_questions() -> None:
    """List the questions that a problem file can ask."""
    for name, function in questions().items():
        about = (getdoc(function) or "").partition("\n\n")[0].replace("``", "")
        typer.echo(f"{usage_of(name)}\n    {' '.join(about.split())}")


def _solved(file: Path, check: bool, timeout: float, jobs: int) -> Homework:
    console = Console(stderr=True)
    columns = ("Solving", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    with warnings.catch_warnings(), _workers(jobs) as executor, bar:
        _show_warnings_plainly()
        task = bar.add_task("", total=None)
        return solve_file(
            file,
            executor=executor,
            check=check,
            timeout=timeout,
            progress=lambda done, total: bar.update(task, completed=done, total=total),
        )


@contextmanager
def _workers(jobs: int) -> Iterator[Executor | None]:
    if jobs == 1:
        yield None
        return
    from loky import ProcessPoolExecutor

    executor = ProcessPoolExecutor(jobs, initializer=_show_warnings_plainly)
    try:
        yield executor
    except BaseException:
        executor.shutdown(kill_workers=True)  # Ctrl-C does not wait for the running questions
        raise
    executor.shutdown()


def _show_warnings_plainly() -> None:
    def show(message: Warning | str, *origin: Any, **more: Any) -> None:
        _complain(f"Warning: {message}")

    warnings.showwarning = show


def _complain(message: str) -> None:
    typer.echo(printable(message), err=True)


def _give_up(message: str) -> NoReturn:
    _complain(message)
    raise typer.Exit(2)
