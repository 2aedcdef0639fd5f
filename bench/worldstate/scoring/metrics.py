"""`metrics.json`: the official `summary` and `rows`, then what we add to them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec import Struct

from stateworld.bench.worldstate.case import SIDES
from stateworld.bench.worldstate.scoring.classes import (
    CLIP_CLASSES,
    CONTRADICTIONS,
    PAIR_CLASSES,
    clip_class,
    pair_class,
)
from stateworld.bench.worldstate.scoring.measures import MEASURES, Tally, measured, tally
from stateworld.bench.worldstate.scoring.rows import Row, pairs_of

METRICS = "metrics.json"

_OF_CLIPS = ("ENDFOLLOW", "CNTABSENT", "STRICT")
_OF_PAIRS = ("PAIRFOLLOW", "PAIRSTRICT", "PairCounter", "TWINCONTRAST", "CopyPaste")
_ERRORS = ("DirectionError", "LeakageOnly", "DoubleError", "AnyUnanswered")
_OF_GROUPS = (*_OF_CLIPS, "PAIRFOLLOW", "PAIRSTRICT", "GROUNDED")


class Meta(Struct, frozen=True):
    """What ran. Anything that the run does not record is None, and so is `fps` for exact sampling."""

    run_id: str | None = None
    judge: str | None = None
    prompt_mode: str | None = None
    fps: float | None = None
    max_frames: int | None = None


class Coverage(Struct, frozen=True):
    """Of the clips and pairs that the cases call for. `missing` and `unreadable` are clips' ids."""

    clips: Tally
    pairs: Tally
    missing: tuple[str, ...]
    unreadable: tuple[str, ...]


class Metrics(Struct, frozen=True):
    """With `official`, clips that were not judged have no rows. Otherwise their rows are failures.

    `rates` has every measure, and the breakdowns have the main ones. `contradictions` has clips' ids, by kind.
    `notes` say what ran, and `warnings` what to beware of.
    """

    summary: dict[str, Any]
    rows: tuple[Row, ...]
    format: int
    official: bool
    coverage: Coverage
    rates: dict[str, Tally]
    by_side: dict[str, dict[str, Tally]]
    by_family: dict[str, dict[str, Tally]]
    by_theme: dict[str, dict[str, Tally]]
    clip_classes: dict[str, int]
    pair_classes: dict[str, int]
    contradictions: dict[str, tuple[str, ...]]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def compute_metrics(
    every_row: Sequence[Row], meta: Meta, official: bool, notes: Iterable[str], warnings: Iterable[str]
) -> Metrics:
    """`every_row` has both twins of each case, judged or not."""
    judged = [row for row in every_row if row.is_judged]
    rows = judged if official else every_row
    return Metrics(
        summary=_summary(rows, meta),
        rows=tuple(rows),
        format=1,
        official=official,
        coverage=Coverage(
            clips=tally(len(judged), len(every_row)),
            pairs=tally(len(pairs_of(judged)), len(pairs_of(every_row))),
            missing=tuple(row.clip_id for row in every_row if row.status == "missing"),
            unreadable=tuple(row.clip_id for row in every_row if row.status == "unreadable"),
        ),
        rates={key: measured(key, rows) for key in MEASURES},
        by_side=_breakdown(rows, lambda row: row.side, (*_OF_CLIPS, "GROUNDED")),
        by_family=_breakdown(rows, lambda row: row.family, _OF_GROUPS),
        by_theme=_breakdown(rows, lambda row: row.genre, _OF_GROUPS),
        clip_classes=_counted(CLIP_CLASSES, map(clip_class, rows)),
        pair_classes=_counted(PAIR_CLASSES, map(pair_class, pairs_of(rows))),
        contradictions={kind: tuple(r.clip_id for r in rows if kind in r.contradictions) for kind in CONTRADICTIONS},
        notes=tuple(notes),
        warnings=tuple(warnings),
    )


def _summary(rows: Sequence[Row], meta: Meta) -> dict[str, Any]:
    sides = {side: [row for row in rows if row.side == side] for side in SIDES}
    a, b = (measured("STRICT", twins) for twins in sides.values())
    gap = {"BranchGap": round(abs(a.count / a.total - b.count / b.total), 4)} if a.total and b.total else {}
    return {
        "clips": len(rows),
        "cases": len({row.case_id for row in rows}),
        **_rates(rows, (*_OF_CLIPS, "UNCLEAR")),
        "pairs_judged": len(pairs_of(rows)),
        **_rates(rows, (*_OF_PAIRS, *_ERRORS)),
        **gap,
        "by_side": {side: {"clips": len(twins), **_rates(twins, _OF_CLIPS)} for side, twins in sides.items()},
        "by_family": {
            family: {"clips": len(members), **_rates(members, (*_OF_CLIPS, "PAIRSTRICT"))}
            for family, members in _groups(rows, lambda row: row.family).items()
        },
        "meta": meta,
    }


def _rates(rows: Sequence[Row], keys: Iterable[str]) -> dict[str, float | None]:
    return {key: measured(key, rows).rate for key in keys}


def _groups(rows: Sequence[Row], name_of: Callable[[Row], str]) -> dict[str, list[Row]]:
    return {name: [row for row in rows if name_of(row) == name] for name in sorted(set(map(name_of, rows)))}


def _breakdown(rows: Sequence[Row], name_of: Callable[[Row], str], keys: Sequence[str]) -> dict[str, dict[str, Tally]]:
    return {name: {key: measured(key, members) for key in keys} for name, members in _groups(rows, name_of).items()}


def _counted(names: Iterable[str], found: Iterable[str]) -> dict[str, int]:
    counts = Counter(found)
    return {name: counts[name] for name in names}
