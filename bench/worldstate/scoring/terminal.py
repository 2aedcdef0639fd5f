"""Results as the terminal shows them."""

from collections.abc import Iterable, Sequence

from stateworld.bench.pages.figures import percent, span
from stateworld.bench.worldstate.scoring.measures import MEASURES
from stateworld.bench.worldstate.scoring.metrics import Metrics
from stateworld.core.console import say, say_json, warn

_HEADLINES = ("STRICT", "ENDFOLLOW", "CNTABSENT", "PAIRSTRICT", "PAIRFOLLOW", "GROUNDED", "UNCLEAR")


def tell_metrics(metrics: Metrics, as_json: bool) -> None:
    for warning in metrics.warnings:
        warn(warning)
    if as_json:
        say_json(metrics, indent=2)
        return
    rates = [(MEASURES[key], metrics.rates[key]) for key in _HEADLINES if metrics.rates[key].total]
    say_table(
        ("", "Rate", "95% interval", "Count"),
        [(m.title, percent(t.rate), span(t.interval), f"{t.count} of {t.total} {m.unit}") for m, t in rates],
    )
    say("\n".join(metrics.notes))


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """The first column is flush left and the rest flush right. A blank line follows."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for name, *cells in lines:
        say("   ".join((name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]))))
    say()
