"""Scoring a run, and writing its reports."""

from collections.abc import Sequence
from pathlib import Path

from stateworld.bench.running.files import to_json, write_file
from stateworld.bench.worldstate.case import Case
from stateworld.bench.worldstate.manifest import read_manifest
from stateworld.bench.worldstate.scoring.metrics import METRICS, Meta, Metrics, compute_metrics
from stateworld.bench.worldstate.scoring.remarks import doubts, gaps, some, what_ran
from stateworld.bench.worldstate.scoring.rows import mark
from stateworld.bench.worldstate.scoring.verdicts import read_verdict, verdict_files
from stateworld.core import StateworldError


def score_run(
    run: Path, cases: Sequence[Case], *, official: bool = False, out: Path | None = None, clips: bool = True
) -> Metrics:
    """Writes `metrics.json` and the reports, in the run or else in `out`. Without `clips`, the page embeds none."""
    metrics = measure_run(run, cases, official)
    write_file(out or run, METRICS, to_json(metrics))
    return metrics


def measure_run(run: Path, cases: Sequence[Case], official: bool = False) -> Metrics:
    """The metrics of a run's verdicts. It needs nothing else in the run, and writes nothing."""
    files, manifest = verdict_files(run), read_manifest(run)
    chosen = [case for case in cases if not (manifest and manifest.cases) or case.id in manifest.cases]
    twins = [(case, twin) for case in chosen for twin in case.twins]
    verdicts = {twin.id: read_verdict(files[twin.id]) for _, twin in twins if twin.id in files}
    if not verdicts:
        raise StateworldError(
            f"the verdicts in {run} ({some(list(files))}) are not of these cases ({some([c.id for c in cases])}). "
            "Say which they are with --cases."
        )
    rows = [mark(case, twin, verdicts.get(twin.id)) for case, twin in twins]
    meta = Meta(
        run_id=(manifest and manifest.run_id) or run.resolve().name,
        judge=" + ".join(sorted({verdict.judge for verdict in verdicts.values()} - {""})) or None,
        prompt_mode=(manifest and manifest.mode) or None,
    )
    by_us = any(verdict.replies or verdict.frames for verdict in verdicts.values())
    warnings = (*gaps(rows, official), *doubts(manifest, chosen, rows, files))
    return compute_metrics(rows, meta, official, what_ran(manifest, rows, len(cases), by_us), warnings)
