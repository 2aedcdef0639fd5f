"""Writing to the terminal. A world's text stays text: it cannot move the cursor or retitle the window."""

import json
import re
import shutil
import sys

import click
import msgspec

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_WIPE_LINE = "\r\x1b[K"


def say(text: str = "") -> None:
    click.echo(_CONTROL.sub("", text))


def complain(text: str) -> None:
    click.echo(_CONTROL.sub("", text), err=True)


def warn(message: str) -> None:
    complain(f"warning: {message}")


def say_json(data: object, indent: int | None = None) -> None:
    click.echo(json.dumps(msgspec.to_builtins(data), indent=indent))


def show_status(text: str) -> None:
    """A line that is written over, so it is only for a terminal."""
    if sys.stderr.isatty():
        printable = "".join(filter(str.isprintable, text))
        click.echo(_WIPE_LINE + printable[: shutil.get_terminal_size().columns - 1], err=True, nl=False)
