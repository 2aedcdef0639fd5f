"""Sets up if need be, then runs the linters, the type checker and the tests. Arguments go to pytest."""

import os
import subprocess
import sys

from environment import BIN, ROOT, prepare

CHECKS = [
    ["ruff", "format", "--check", "."],
    ["ruff", "check", "."],
    ["mypy"],
    ["lint-imports"],
    ["pytest", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadfile", *sys.argv[1:]],
]

prepare(".[dev,models,bench,ray]")
# The tests start hundreds of processes, and each would otherwise compile the source afresh.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
failed = [tool for tool, *arguments in CHECKS if subprocess.call([BIN / tool, *arguments], cwd=ROOT)]
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
