"""These hold for any finished world, so they go on working as you change this one. Install the package first."""

import json
import subprocess
import sys


def stateworld(*arguments):
    """The last line of JSON that the command prints."""
    command = [sys.executable, "-m", "stateworld.launcher", *arguments, "--json"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr
    return json.loads(result.stdout.splitlines()[-1])


def test_the_checker_finds_no_problem():
    assert stateworld("check", "windfall")["problems"] == []


def test_it_can_be_won(tmp_path):
    last_turn = stateworld("run", "windfall", "--agent", "solver", "--backend", "none", "--out", tmp_path / "run")
    assert last_turn["status"] == "won"
