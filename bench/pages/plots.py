"""Plots in inline SVG, with labels that wrap as any other text does. Pass them to a page as values."""

from collections.abc import Callable, Sequence
from typing import Literal

from markupsafe import Markup
from msgspec import Struct

from stateworld.bench.pages.figures import NOTHING, percent
from stateworld.bench.pages.page import render_part
from stateworld.bench.statistics import Interval

Tone = Literal["accent", "good", "bad", "warn", "other", "quiet", "faint"]
"""A colour of the shared style, and the class that gives it."""

_TICKS = 5


class Mark(Struct, frozen=True):
    """One row of a plot. `note` follows its value, in smaller type."""

    label: str
    value: float | None
    interval: Interval | None = None
    note: str = ""
    tone: Tone = "accent"


def bar_plot(marks: Sequence[Mark], write: Callable[[float], str] = percent, top: float = 1.0) -> Markup:
    """Bars from 0, on an axis that ends at `top`. A mark with an interval has whiskers."""
    return _plot("bars", marks, write, 0.0, top)


def interval_plot(
    marks: Sequence[Mark], write: Callable[[float], str] = percent, low: float = 0.0, high: float = 1.0
) -> Markup:
    """A dot and a line for each mark. An axis that crosses zero has a rule there."""
    return _plot("dots", marks, write, low, high)


def share_plot(marks: Sequence[Mark]) -> Markup:
    """One bar, divided in proportion to the marks' values, with a key."""
    total, start, parts = sum(mark.value or 0 for mark in marks), 0.0, []
    for mark in marks:
        share = (mark.value or 0) / (total or 1)
        parts.append((mark, start, share))
        start += share
    return render_part("shares.html", parts=parts)


def _plot(kind: str, marks: Sequence[Mark], write: Callable[[float], str], low: float, high: float) -> Markup:
    def place(value: float) -> str:
        return f"{min(max((value - low) / (high - low or 1), 0), 1):.2%}"

    return render_part(
        "plot.html",
        kind=kind,
        marks=marks,
        place=place,
        write=lambda value: NOTHING if value is None else write(value),
        ticks=[low + (high - low) * index / (_TICKS - 1) for index in range(_TICKS)],
        crosses_zero=low < 0 < high,
    )
