"""Makes the checkout's own virtual environment, with nothing but the standard library."""

import os
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")


def prepare(requirement: str, *pip_options: str) -> None:
    """Installs `requirement`, such as ".[dev]", unless that was done since pyproject.toml last changed."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("stateworld needs Python 3.11 or newer.")
    recipe = sha256(requirement.encode() + bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    stamp = VENV / f"installed-{recipe[:16]}"
    if stamp.exists():
        return
    print(f"Setting up {VENV}. This takes a minute or two, the first time only.", file=sys.stderr)
    if subprocess.call([sys.executable, "-m", "venv", VENV]):
        sys.exit("Could not make a virtual environment. On Debian or Ubuntu: sudo apt install python3-venv")
    install = [BIN / "python", "-m", "pip", "install", "--quiet", *pip_options, "--editable", requirement]
    if subprocess.call(install, cwd=ROOT, stdout=sys.stderr):
        sys.exit("Could not install stateworld. pip gives the reason above.")
    stamp.touch()
