"""The sentences in every report that say what ran, and what to beware of."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from stateworld.bench.worldstate.case import Case
from stateworld.bench.worldstate.manifest import Manifest
from stateworld.bench.worldstate.scoring.metrics import Metrics
from stateworld.bench.worldstate.scoring.rows import Row

_MOST_NAMED = 5


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more


def judges_of(rows: Iterable[Row]) -> Counter[str]:
    """How many verdicts each judge gave, under each protocol."""
    return Counter(
        f"{row.judge or 'an unnamed judge'} ({row.protocol} protocol)" for row in rows if row.status != "missing"
    )


def what_ran(manifest: Manifest | None, rows: Sequence[Row], given: int, by_us: bool) -> Iterator[str]:
    """`given` counts the cases before the manifest narrowed them. `by_us` is whether stateworld asked the judge."""
    if manifest is None:
        yield "The run has no manifest, so nothing records what made its clips."
    else:
        probe = f", under the probe {manifest.mode}" if manifest.mode else ""
        seed = "" if manifest.seed is None else f", with seed {manifest.seed}"
        yield f"The clips are from {manifest.model or 'an unnamed model'}{probe}{seed}."
        yield from manifest.notes
    if (cases := len(rows) // 2) < given:
        yield f"The run was made on {cases} of the {given} cases, as its manifest says, and is scored on those alone."
    yield f"The judge is {' and '.join(judges_of(rows))}."
    if by_us:
        yield (
            "stateworld's prompts and its questions to the judge are in its own words, so these scores are not "
            "interchangeable with the official tool's."
        )
    else:
        yield "Another tool made the verdicts. stateworld only scored them, and words their counter questions itself."


def gaps(rows: Sequence[Row], official: bool) -> Iterator[str]:
    """Of the clips that were not judged."""
    effect = "Left out of every rate, as the official tool does" if official else "Counted as failed"
    for status, lack in (("missing", "no verdict"), ("unreadable", "an unreadable reply from the judge")):
        if clips := [row.clip_id for row in rows if row.status == status]:
            yield f"{effect}: {counted(len(clips), 'clip')} of {len(rows)} with {lack} ({some(clips)})."


def doubts(
    manifest: Manifest | None, cases: Sequence[Case], rows: Sequence[Row], clips: Iterable[str]
) -> Iterator[str]:
    """`clips` are all that have a verdict's file."""
    yield from doubts_of_judges(rows)
    options = {case.id: (None, *case.questions.answers) for case in cases}
    if strange := [row.clip_id for row in rows if row.outcome_answer not in options[row.case_id]]:
        yield f"Some verdicts name an ending that their case lacks ({some(strange)}). Were they made with other cases?"
    scored = {row.clip_id for row in rows}
    others = [clip.rpartition("-")[0] or clip for clip in clips if clip not in scored]
    if unscored := sorted({*(manifest.cases if manifest else ()), *others} - set(options)):
        yield f"This is part of the run. Not scored: {counted(len(unscored), 'case')} ({some(unscored)})."


def doubts_of_judges(rows: Iterable[Row]) -> Iterator[str]:
    if len(judges := judges_of(rows)) > 1:
        shares = "; ".join(f"{count} by {judge}" for judge, count in judges.items())
        yield f"The verdicts mix judges: {shares}. Judge the whole run with one."


def extent(metrics: Metrics) -> str:
    summary, judged = metrics.summary, metrics.coverage.clips
    counts = (
        counted(summary[key], noun) for key, noun in (("clips", "clip"), ("cases", "case"), ("pairs_judged", "pair"))
    )
    return f"{', '.join(counts)}. The judge answered for {judged.count} of {counted(judged.total, 'clip')}."
