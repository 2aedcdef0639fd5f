"""Intervals and tests for benchmarks. Every interval is 95%, and every test is two-sided."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from math import comb, sqrt
from typing import NamedTuple

RESAMPLES = 10_000
_Z = 1.959963984540054
_DRAWS_AT_ONCE = 1_000_000


class Interval(NamedTuple):
    """In JSON it is `[low, high]`."""

    low: float
    high: float


def wilson(successes: float, trials: float) -> Interval | None:
    """Wilson's score interval for a rate, with no continuity correction. None if there were no trials."""
    if not trials:
        return None
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * sqrt(successes * (trials - successes) / trials + _Z**2 / 4) / (trials + _Z**2)
    return Interval(centre - reach if successes else 0.0, centre + reach if successes < trials else 1.0)


def mcnemar(gains: int, losses: int) -> float:
    """The exact p-value, from the counts of paired trials that only the one, or only the other, passed."""
    changed = gains + losses
    tail = sum(comb(changed, count) for count in range(min(gains, losses) + 1))
    return min(1.0, 2 * tail / (1 << changed))


def sign_flip(differences: Iterable[int]) -> float:
    """The exact p-value of a paired permutation test, given each independent unit's net gain.

    It stays valid where a unit has several trials that go together. With one trial to a unit, it is McNemar's.
    """
    changed = [difference for difference in differences if difference]
    ways = Counter({0: 1})
    for difference in changed:
        before, ways = ways, Counter()
        for total, count in before.items():
            ways[total + difference] += count
            ways[total - difference] += count
    observed = abs(sum(changed))
    return sum(count for total, count in ways.items() if abs(total) >= observed) / (1 << len(changed))


def paired_bootstrap(
    differences: Sequence[float], weights: Sequence[float] | None = None, *, seed: int = 0
) -> Interval | None:
    """The percentile interval of a mean, from resampling independent units. None if there are none.

    Give one difference for each unit, such as a pair of twins. Plain values give the interval of their own mean.
    """
    import numpy as np

    if not (units := len(differences)):
        return None
    values, shares = np.asarray(differences, float), np.ones(units) if weights is None else np.asarray(weights, float)
    # Unlike that of numpy's newer generators, this one's stream is the same in every release.
    generator, batch = np.random.RandomState(seed), max(1, _DRAWS_AT_ONCE // units)
    means = []
    for done in range(0, RESAMPLES, batch):
        drawn = generator.randint(units, size=(min(batch, RESAMPLES - done), units), dtype=np.int64)
        means.append(np.average(values[drawn], axis=1, weights=shares[drawn]))
    low, high = np.quantile(np.concatenate(means), (0.025, 0.975))
    return Interval(float(low), float(high))


def cohen_kappa(first: Sequence[Hashable], second: Sequence[Hashable]) -> float | None:
    """Two raters' agreement beyond chance, on the same items. None if chance alone would give full agreement."""
    items, agreed = len(first), sum(one == other for one, other in zip(first, second, strict=True))
    counts = Counter(second)
    by_chance = sum(count * counts[label] for label, count in Counter(first).items())
    return None if by_chance == items**2 else (agreed * items - by_chance) / (items**2 - by_chance)
