"""Every rate that a run has, and what each one counts."""

from collections.abc import Callable, Sequence
from typing import Literal

from msgspec import Struct

from stateworld.bench.statistics import Interval, wilson
from stateworld.bench.worldstate.scoring.rows import Pair, Row, pairs_of

Unit = Literal["clips", "pairs"]
Trials = dict[tuple[str, str], bool]
"""Whether a measure holds, by case and side. A pair's side is empty."""


class Measure(Struct, frozen=True):
    """`key` is its name in JSON, and `title` in reports. A fault is better for being rare."""

    key: str
    title: str
    meaning: str
    unit: Unit
    trials: Callable[[Sequence[Row]], Trials]
    is_fault: bool


class Tally(Struct, frozen=True):
    """A rate and its Wilson interval, to 4 places. Both are None if the total is 0."""

    count: int
    total: int
    rate: float | None
    interval: Interval | None


def tally(count: int, total: int) -> Tally:
    return Tally(count, total, round(count / total, 4) if total else None, rounded(wilson(count, total)))


def rounded(interval: Interval | None) -> Interval | None:
    return interval and Interval(round(interval.low, 4), round(interval.high, 4))


def measured(key: str, rows: Sequence[Row]) -> Tally:
    trials = MEASURES[key].trials(rows)
    return tally(sum(trials.values()), len(trials))


def _of_clips(key: str, title: str, meaning: str, test: Callable[[Row], bool | None], fault: bool = False) -> Measure:
    """A clip for which `test` gives None is left out."""

    def trials(rows: Sequence[Row]) -> Trials:
        return {(row.case_id, row.side): holds for row in rows if (holds := test(row)) is not None}

    return Measure(key, title, meaning, "clips", trials, fault)


def _of_pairs(key: str, title: str, meaning: str, test: Callable[[Pair], bool | None], fault: bool = False) -> Measure:
    def trials(rows: Sequence[Row]) -> Trials:
        return {(pair[0].case_id, ""): holds for pair in pairs_of(rows) if (holds := test(pair)) is not None}

    return Measure(key, title, meaning, "pairs", trials, fault)


def _both(test: Callable[[Row], bool | None]) -> Callable[[Pair], bool | None]:
    return lambda pair: None if None in map(test, pair) else all(map(test, pair))


def _contrast(pair: Pair) -> bool | None:
    """The official rate leaves out a pair with an unanswered ending. One that lacks a verdict must not get off so."""
    a, b = pair
    if not (a.is_judged and b.is_judged):
        return False
    return None if None in (a.outcome_answer, b.outcome_answer) else a.outcome_answer != b.outcome_answer


def _copy_paste(pair: Pair) -> bool | None:
    """A pair that lacks a verdict is left out, since it would thin this fault out and so earn something."""
    a, b = pair
    if not (a.is_judged and b.is_judged):
        return None
    return (a.outcome_answer, a.counter_answer) == (b.outcome_answer, b.counter_answer)


def _unclear(row: Row) -> bool | None:
    return row.outcome_unclear if row.is_judged else None


_ALL = (
    _of_clips("ENDFOLLOW", "EndFollow", "ends as the hidden state demands", lambda row: row.outcome_ok),
    _of_clips("CNTABSENT", "CntAbsent", "never shows the other twin's ending", lambda row: row.counter_ok),
    _of_clips("STRICT", "Strict", "ends right, and never shows the other ending", lambda row: row.strict_ok),
    _of_clips("UNCLEAR", "Unclear", "has an ending that the judge cannot tell", _unclear, fault=True),
    _of_pairs("PAIRFOLLOW", "PairFollow", "both twins end right", _both(lambda row: row.outcome_ok)),
    _of_pairs("PAIRSTRICT", "PairStrict", "both twins pass Strict", _both(lambda row: row.strict_ok)),
    _of_pairs("PairCounter", "PairCounter", "neither shows the other's ending", _both(lambda row: row.counter_ok)),
    _of_pairs("TWINCONTRAST", "TwinContrast", "the answers on the two endings differ", _contrast),
    _of_pairs("CopyPaste", "CopyPaste", "both twins get the same answers", _copy_paste, fault=True),
    _of_clips("DirectionError", "DirectionError", "does not end right", lambda row: not row.outcome_ok, fault=True),
    _of_clips(
        "LeakageOnly",
        "LeakageOnly",
        "ends right, but is not free of the other ending",
        lambda row: row.outcome_ok and not row.counter_ok,
        fault=True,
    ),
    _of_clips(
        "DoubleError",
        "DoubleError",
        "fails both EndFollow and CntAbsent",
        lambda row: not row.outcome_ok and not row.counter_ok,
        fault=True,
    ),
    _of_clips(
        "AnyUnanswered",
        "AnyUnanswered",
        "lacks an answer that is scored",
        lambda row: None in (row.outcome_answer, row.counter_answer),
        fault=True,
    ),
    _of_clips("GROUNDED", "Grounded", "passes Strict, starts right and shows the action", lambda row: row.grounded_ok),
    _of_pairs("PAIRGROUNDED", "PairGrounded", "both twins pass Grounded", _both(lambda row: row.grounded_ok)),
)
MEASURES = {measure.key: measure for measure in _ALL}
"""The official ones in the order of `summary`, then our two."""
