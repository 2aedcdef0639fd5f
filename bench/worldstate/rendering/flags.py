"""The flags that `render` and `run` share."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

import click

from stateworld.core import flags, limits

F = TypeVar("F", bound=Callable[..., Any])

PROBE_HELP = "What the model is told: raw (Rule-only), raw_state (Rule+end), harness (the default), or a step between."


def _a_number(context: click.Context, option: click.Parameter, seconds: float | None) -> float | None:
    if seconds is not None and math.isnan(seconds):  # No range keeps it out.
        raise click.BadParameter("give a number of seconds.")
    return seconds


_OPTIONS = (
    click.option("--prompt-template", type=flags.FILE, help="A probe of your own, with slots such as {action}."),
    click.option("--backend", metavar="NAME", help="The video backend to test."),
    flags.size_option,
    click.option("--seed", type=click.IntRange(0, 2**31 - 1), default=0, metavar="N", help="The video model's seed."),
    click.option(
        "--seconds",
        type=click.FloatRange(0.1, limits.CLIP_SECONDS),
        callback=_a_number,
        metavar="S",
        help="The length of clips. By default 5, or more if a case needs it.",
    ),
)


def render_options(command: F) -> F:
    """Adds `prompt_template`, `backend`, `size`, `seed` and `seconds`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
