"""How far the judge agrees with people, and they with each other."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from msgspec import Struct

from stateworld.bench.statistics import cohen_kappa
from stateworld.bench.worldstate.case import UNCLEAR
from stateworld.bench.worldstate.scoring.classes import pair_class
from stateworld.bench.worldstate.scoring.measures import Tally, tally
from stateworld.bench.worldstate.scoring.ratings import Labels
from stateworld.bench.worldstate.scoring.rows import Row, pairs_of
from stateworld.bench.worldstate.scoring.sheets import DIFFERENT, EXPECTED, FORBIDDEN, SAME
from stateworld.bench.worldstate.verdict import NO

TOPICS = {
    "outcome": "Ending",
    "counter": "Forbidden outcome seen",
    "strict": "Passes Strict",
    "action": "Action seen",
    "pair": "Twins end alike",
}
_PASS, _FAIL, _UNANSWERED = "pass", "fail", "unanswered"
_OF_PAIRS = {"followed": DIFFERENT, "swapped": DIFFERENT, "same": SAME, "undecided": UNCLEAR}


class Accord(Struct, frozen=True):
    """On the items that both sides answered. `kappa` is Cohen's, and None if both always gave the one answer."""

    agreed: Tally
    kappa: float | None


class Between(Struct, frozen=True):
    raters: tuple[str, str]
    topics: dict[str, Accord]


class Dispute(Struct, frozen=True):
    """`subject` is a clip or a case on which the judge differs from the majority."""

    subject: str
    topic: str
    judge: str
    majority: str


class Agreement(Struct, frozen=True):
    """`majority` and `by_rater` are against the judge. `ties` counts the items with no majority, which it leaves out.

    `strict` is the rate by the judge and by the majority, on the clips that both have marked.
    """

    format: int
    judge: str | None
    majority: dict[str, Accord]
    ties: dict[str, int]
    strict: dict[str, Tally]
    by_rater: dict[str, dict[str, Accord]]
    between_raters: tuple[Between, ...]
    disputes: tuple[Dispute, ...]
    warnings: tuple[str, ...]


def measure_agreement(
    rows: Sequence[Row], judge: str | None, ratings: Mapping[str, Labels], warnings: Iterable[str]
) -> Agreement:
    """Only clips that the judge gave a readable verdict on are compared with it."""
    judged = _with_strict(_judges_labels([row for row in rows if row.is_judged]))
    raters = {name: _with_strict(labels) for name, labels in sorted(ratings.items())}
    votes: dict[tuple[str, str], Counter[str]] = {}
    for labels in raters.values():
        for item, label in labels.items():
            votes.setdefault(item, Counter())[label] += 1
    majority = {item: label for item, cast in votes.items() for label in cast if 2 * cast[label] > cast.total()}
    both = sorted(judged.keys() & majority.keys())
    marked = [item for item in both if item[0] == "strict"]
    return Agreement(
        format=1,
        judge=judge,
        majority=_accords(judged, majority),
        ties={topic: sum(item[0] == topic for item in votes.keys() - majority.keys()) for topic in TOPICS},
        strict={
            name: tally(sum(labels[item] == _PASS for item in marked), len(marked))
            for name, labels in (("judge", judged), ("majority", majority))
        },
        by_rater={name: _accords(judged, labels) for name, labels in raters.items()},
        between_raters=tuple(Between((a, b), _accords(raters[a], raters[b])) for a, b in combinations(raters, 2)),
        disputes=tuple(Dispute(i[1], i[0], judged[i], majority[i]) for i in both if judged[i] != majority[i]),
        warnings=tuple(warnings),
    )


def _judges_labels(rows: Sequence[Row]) -> Labels:
    labels = {("pair", pair[0].case_id): _OF_PAIRS[pair_class(pair)] for pair in pairs_of(rows)}
    for row in rows:
        ending = EXPECTED if row.outcome_ok else UNCLEAR if row.outcome_unclear else FORBIDDEN
        labels["outcome", row.clip_id] = _UNANSWERED if row.outcome_answer is None else ending
        labels["counter", row.clip_id] = row.counter_answer or _UNANSWERED
        if row.grounded_ok is not None:  # The blind judge is not asked about the action.
            labels["action", row.clip_id] = row.action_answer or _UNANSWERED
    return labels


def _with_strict(labels: Labels) -> Labels:
    return labels | {
        ("strict", clip): _PASS if (label, labels["counter", clip]) == (EXPECTED, NO) else _FAIL
        for (topic, clip), label in labels.items()
        if topic == "outcome" and ("counter", clip) in labels
    }


def _accords(one: Labels, other: Labels) -> dict[str, Accord]:
    accords = {}
    for topic in TOPICS:
        items = [item for item in one if item[0] == topic and item in other]
        kappa = cohen_kappa([one[item] for item in items], [other[item] for item in items])
        agreed = tally(sum(one[item] == other[item] for item in items), len(items))
        accords[topic] = Accord(agreed, None if kappa is None else round(kappa, 4))
    return accords
