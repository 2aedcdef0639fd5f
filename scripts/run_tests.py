"""Sets up if need be, then runs the linters, the type checker and the tests.

Arguments go to pytest. `--set-up` alone stops after setting up.
"""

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

# Most of torch is never imported, so it is compiled as it is needed, and that bytecode must then be kept.
prepare(".[dev,models,bench,ray]", "--no-compile")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
if sys.argv[1:] != ["--set-up"]:
    failed = [tool for tool, *arguments in CHECKS if subprocess.call([BIN / tool, *arguments], cwd=ROOT)]
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
