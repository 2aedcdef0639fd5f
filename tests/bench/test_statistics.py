from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stateworld.bench.statistics import cohen_kappa, mcnemar, paired_bootstrap, sign_flip, wilson


def changes(gains, losses, pairs=50):
    return [1] * gains + [-1] * losses + [0] * (pairs - gains - losses)


@pytest.mark.parametrize(
    ("gains", "losses", "p", "interval"), [(18, 2, "4.02e-04", (0.16, 0.48)), (17, 3, "2.58e-03", (0.12, 0.44))]
)
def test_the_published_gains_have_their_published_tests_and_intervals(gains, losses, p, interval):
    assert f"{mcnemar(gains, losses):.2e}" == f"{mcnemar(losses, gains):.2e}" == p
    assert sign_flip(changes(gains, losses)) == mcnemar(gains, losses)
    assert paired_bootstrap(changes(gains, losses)) == pytest.approx(interval)


def test_no_change_and_huge_counts_have_p_values():
    assert mcnemar(0, 0) == mcnemar(4, 4) == sign_flip([]) == sign_flip([0, 2, -2]) == 1
    assert mcnemar(620, 580) == pytest.approx(0.26, abs=0.005)


def test_wilson_stays_within_its_bounds():
    assert wilson(46, 50) == pytest.approx((0.8116, 0.9685), abs=1e-4)
    assert (wilson(0, 7).low, wilson(7, 7).high, wilson(0, 0)) == (0, 1, None)


@settings(max_examples=25)
@given(st.lists(st.integers(-4, 4), max_size=7))
def test_the_permutation_test_counts_every_flip(differences):
    flips = [abs(np.dot(signs, differences)) for signs in product((1, -1), repeat=len(differences))]
    assert sign_flip(differences) == sum(flip >= abs(sum(differences)) for flip in flips) / len(flips)


def test_the_bootstrap_goes_by_its_seed_and_its_weights():
    values = np.linspace(0, 1, 9) ** 2
    assert paired_bootstrap(values, seed=1) == paired_bootstrap(values, seed=1) != paired_bootstrap(values, seed=2)
    assert paired_bootstrap(values, np.arange(1, 10) ** 3).low > paired_bootstrap(values).low + 0.1
    assert paired_bootstrap([]) is None


def test_kappa():
    # They agree on 35 of 50, and chance gives 25.
    first, second = "y" * 25 + "n" * 25, "y" * 20 + "n" * 5 + "y" * 10 + "n" * 15
    assert cohen_kappa(first, second) == pytest.approx(0.4)
    assert (cohen_kappa("abc", "abc"), cohen_kappa("ab", "ba"), cohen_kappa("aa", "ab")) == (1, -1, 0)
    assert cohen_kappa("aa", "aa") is cohen_kappa("", "") is None


def test_scipy_agrees():
    stats = pytest.importorskip("scipy.stats")
    for count, total in [(0, 1), (1, 2), (3, 20), (46, 50), (100, 100), (480, 1000)]:
        test = stats.binomtest(count, total)
        assert mcnemar(count, total - count) == pytest.approx(test.pvalue, rel=1e-9)
        assert wilson(count, total) == pytest.approx(tuple(test.proportion_ci(method="wilson")))
    values = np.random.default_rng(0).normal(size=40)
    theirs = stats.bootstrap((values,), np.mean, method="percentile", rng=0).confidence_interval
    assert paired_bootstrap(values) == pytest.approx(tuple(theirs), abs=0.02)
    nets = [2, 2, 1, -1, 2, 0, 1, -2, 2, 1]
    assert sign_flip(nets) == pytest.approx(stats.permutation_test((nets,), np.sum, permutation_type="samples").pvalue)
