"""Numbers as reports write them. Each is also a filter in templates, and gives a dash for None."""

from collections.abc import Callable

from stateworld.bench.statistics import Interval

NOTHING = "-"


def percent(rate: float | None) -> str:
    return NOTHING if rate is None else f"{rate:.1%}"


def points(difference: float | None) -> str:
    """A difference of two rates, in percentage points and with its sign."""
    return NOTHING if difference is None else f"{difference * 100:+z.1f}".replace("+0.0", "0.0")


def number(value: float | None, places: int = 3) -> str:
    return NOTHING if value is None else f"{value:z.{places}f}"


def p_value(p: float | None) -> str:
    if p is None:
        return NOTHING
    return f"{p:.3f}" if p >= 0.01 else f"{p:.2e}".replace("e-0", "e-")


def span(interval: Interval | None, write: Callable[[float], str] = percent) -> str:
    return NOTHING if interval is None else f"{write(interval.low)} to {write(interval.high)}"
