"""Runs the user's pdflatex, in a folder of its own and with shell escape off."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

_SECONDS = 120
_INSTALL = (
    "pdflatex was not found. Install TeX Live (on Debian or Ubuntu: apt install texlive-latex-recommended), "
    "MacTeX or MiKTeX, or upload the source to Overleaf."
)


class TexFailure(Exception):
    """Why there is no PDF, as a sentence."""


def compiled(files: Mapping[str, bytes], stem: str) -> bytes:
    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", f"{stem}.tex"]
    # TeX may then read and write no file outside its folder and its own installation.
    environment = os.environ | {"openin_any": "p", "openout_any": "p"}
    with tempfile.TemporaryDirectory(prefix="symrisk-") as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        try:
            run = subprocess.run(
                command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
            )
        except FileNotFoundError:
            raise TexFailure(_INSTALL) from None
        except (OSError, subprocess.TimeoutExpired) as error:
            raise TexFailure(f"pdflatex did not run to its end: {error}.") from None
        if run.returncode != 0 or not (pdf := Path(folder, f"{stem}.pdf")).exists():
            log = run.stdout.decode(errors="replace").splitlines()
            complaint = next((line[1:].strip() for line in log if line.startswith("!")), "it gave no reason")
            raise TexFailure(f"pdflatex stopped: {complaint.rstrip('.')}.")
        return pdf.read_bytes()
