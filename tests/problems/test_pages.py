import json
import re
import subprocess
from pathlib import Path

from tests.problems.cases import each_topic
from tests.tools import needs

PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[margin=1in]{geometry}
\usepackage{amsmath,amssymb}
\setlength{\parindent}{0pt}
\setlength{\emergencystretch}{6em}
\begin{document}
"""
KATEX = Path(__file__).parents[1] / "node_modules" / "katex"
PARSE_ALL = """
const katex = require(process.argv[1]);
for (const [name, formula] of JSON.parse(require("fs").readFileSync(0, "utf8"))) {
  try { katex.renderToString(formula, { displayMode: true, strict: "error" }); }
  catch (error) { console.log(name, error.message); }
}
"""
INTERNAL = re.compile(
    r"Dummy|Piecewise|AnyDistribution|Label|Held|(Terms|Factors|Ratio)\W*[({]|Xbar|operatorname|mathtt|NaN|True|False|\\xi_|\\tilde\{\\infty|"
    r"mathrm\{(total|chart|root|draw|part|unbounded|i)\d*\}|\{\}\$"
)


@each_topic()
def test_solutions_compile_in_one_pass_with_no_overfull_line(cases, tmp_path):
    needs("pdflatex")
    body = "\n\n".join(rf"\section*{{{case.fields['id']}}}" + "\n" + case.page.latex() for case in cases)
    (tmp_path / "all.tex").write_text(PREAMBLE + body + "\n\\end{document}\n", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "all.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0, done.stdout[-1500:]
    assert re.findall(r"Overfull \\hbox.*", done.stdout) == []


@each_topic()
def test_solutions_parse_in_katex(cases):
    needs("node", KATEX)
    formulas = [(str(case), formula) for case in cases for formula in case.page.formulas()]
    done = subprocess.run(
        ["node", "-e", PARSE_ALL, str(KATEX)], input=json.dumps(formulas), capture_output=True, text=True, check=True
    )
    assert len(formulas) > len(cases)
    assert done.stdout == ""


@each_topic()
def test_solutions_show_no_internal_name(cases):
    assert {str(case): found[0] for case in cases if (found := INTERNAL.search(case.page.latex()))} == {}
