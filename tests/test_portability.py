"""The package uses nothing that only POSIX has, and never leaves a file's encoding to the system."""

import ast
import re
from pathlib import Path

import pytest

import symrisk

POSIX_MODULES = {"fcntl", "grp", "posix", "pty", "pwd", "resource", "syslog", "termios", "tty"}
#: The one name that Windows lacks, ``register_at_fork``, is looked for before it is used.
PORTABLE = {
    "os": {"PathLike", "cpu_count", "devnull", "environ", "fspath", "getpid", "path", "pathsep", "register_at_fork"},
    "signal": {"SIGINT", "SIG_IGN", "signal"},
}
#: Only these files need be parsed.
SUSPECT = re.compile(rf"(import|from) ({'|'.join([*POSIX_MODULES, *PORTABLE])})\b|\bopen\(|(read|write)_text\(")


@pytest.fixture(scope="module")
def nodes():
    return [
        (f"{path.name}:{node.lineno}", node)
        for path in Path(symrisk.__file__).parent.rglob("*.py")
        if SUSPECT.search(source := path.read_text("utf-8"))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Import | ast.ImportFrom | ast.Attribute | ast.Call)
    ]


def imports_of(tree):
    return {alias.name for alias in tree.names} if isinstance(tree, ast.Import) else {tree.module}


def test_nothing_needs_posix(nodes):
    imports = [(place, node) for place, node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    assert [place for place, node in imports if imports_of(node) & POSIX_MODULES] == []

    importers = {(place.partition(":")[0], name) for place, node in imports for name in imports_of(node)}
    used = {
        (node.value.id, node.attr)
        for place, node in nodes
        if isinstance(node, ast.Attribute)
        and getattr(node.value, "id", None) in PORTABLE
        and (place.partition(":")[0], node.value.id) in importers
    }
    assert used
    assert [(module, name) for module, name in used if name not in PORTABLE[module]] == []


def test_every_text_file_has_an_encoding(nodes):
    calls = {
        place: ast.unparse(node)
        for place, node in nodes
        if isinstance(node, ast.Call)
        and getattr(node.func, "attr", getattr(node.func, "id", None)) in ("open", "read_text", "write_text")
    }
    assert calls
    assert [place for place, call in calls.items() if "utf-8" not in call and "Interval.open" not in call] == []
