"""Which of a clip's frames the judge is shown, given when each starts and when the last one ends."""

from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from math import floor
from typing import Literal

Sampling = Literal["official", "exact"]

PER_SECOND = 3
_HALF = Fraction(1, 2)
_FINAL_SECONDS = Fraction(1, 5)


def official_indices(starts: Sequence[Fraction], end: Fraction, most: int) -> list[int]:
    """What FFmpeg's `fps` filter picks, thinned to fit, and then a "final" frame from just before the end.

    So it misses the true first and last frames, and the final one may come before the one ahead of it.
    """
    count = max(floor(end * PER_SECOND + _HALF), 1)
    kept = min(count, most - 1)
    samples = [bisect_left(starts, (step * count // kept + _HALF) / PER_SECOND) - 1 for step in range(kept)]
    return [*samples, min(bisect_left(starts, end - _FINAL_SECONDS), len(starts) - 1)]


def exact_indices(starts: Sequence[Fraction], end: Fraction, most: int) -> list[int]:
    """The true first and last frames, and between them others at even steps of time, none of them twice."""
    last = len(starts) - 1
    steps = min(max(floor(end * PER_SECOND + _HALF), 1), most - 1)
    between = {bisect_left(starts, starts[last] * step / steps) for step in range(1, steps)}
    return [0, *sorted(between - {0, last}), last]
