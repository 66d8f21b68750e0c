"""Programs that some tests run."""

import os
import shutil
from pathlib import Path

import pytest


def needs(*tools):
    """Skip where a program or a folder is missing, but never in CI."""
    for tool in tools:
        if not (tool.exists() if isinstance(tool, Path) else shutil.which(tool)):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{tool} is not installed")
