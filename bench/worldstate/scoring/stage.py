"""Scoring a run, and writing its reports."""

from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec.structs import replace

from stateworld.bench.running.files import to_json, write_file
from stateworld.bench.worldstate.case import Case
from stateworld.bench.worldstate.judging.protocol import JudgeProtocol, choose_protocol
from stateworld.bench.worldstate.judging.sampling import PER_SECOND
from stateworld.bench.worldstate.judging.templates import Templates
from stateworld.bench.worldstate.manifest import Manifest, read_manifest
from stateworld.bench.worldstate.scoring.exhibits import exhibits_of
from stateworld.bench.worldstate.scoring.markdown_reports import failures_markdown, report_markdown
from stateworld.bench.worldstate.scoring.metrics import METRICS, Meta, Metrics, compute_metrics
from stateworld.bench.worldstate.scoring.remarks import doubts, gaps, of_clips, of_judge, some
from stateworld.bench.worldstate.scoring.report_page import report_page
from stateworld.bench.worldstate.scoring.rows import mark
from stateworld.bench.worldstate.scoring.small_clips import FOR_REPORTS, has_changed, small_clips
from stateworld.bench.worldstate.scoring.verdicts import read_verdict, verdict_files
from stateworld.bench.worldstate.verdict import Verdict
from stateworld.core import StateworldError

REPORT = "report.html"


def score_run(
    run: Path, cases: Sequence[Case], *, official: bool = False, out: Path | None = None, clips: bool = True
) -> Metrics:
    """Writes `metrics.json` and the reports, in the run or else in `out`. Without `clips`, the page embeds none."""
    metrics, out = measure_run(run, cases, official), out or run
    exhibits = exhibits_of(run, cases, metrics.rows)
    write_file(out, METRICS, to_json(metrics))
    write_file(out, "report.md", report_markdown(metrics))
    write_file(out, "FAILURES.md", failures_markdown(metrics, exhibits))
    shown = small_clips(run, [row.clip_id for row in metrics.rows], FOR_REPORTS, out) if clips else {}
    write_file(out, REPORT, report_page(metrics, exhibits, shown))
    return metrics


def measure_run(run: Path, cases: Sequence[Case], official: bool = False) -> Metrics:
    """The metrics of a run's verdicts. It needs nothing else in the run, and writes nothing."""
    files, manifest, protocol = verdict_files(run), _manifest_of(run, cases), choose_protocol(run=run)
    # A run that was made with `--only` lacks the other cases, and has not failed them.
    chosen = [case for case in cases if manifest is None or not manifest.cases or case.id in manifest.cases]
    twins = [(case, twin) for case in chosen for twin in case.twins]
    verdicts = {twin.id: read_verdict(files[twin.id]) for _, twin in twins if twin.id in files}
    if not verdicts:
        raise StateworldError(
            f"the verdicts in {run} ({some(list(files))}) are not of these cases ({some([c.id for c in cases])}). "
            "Say which they are with --cases."
        )
    rows = [mark(case, twin, verdicts.get(twin.id), protocol.templates or Templates()) for case, twin in twins]
    if {row.grounded_ok for row in rows if row.is_judged} == {None}:  # No clip can fail what the judge never asks.
        rows = [replace(row, grounded_ok=None) for row in rows]
    notes = (*of_clips(manifest, len(chosen), len(cases)), *of_judge(rows, verdicts.values(), protocol))
    warnings = [*gaps(rows, official), *doubts(manifest, chosen, rows, files)]
    if stale := [clip for clip, verdict in verdicts.items() if has_changed(run, clip, verdict.video_digest)]:
        warnings.append(f"Some clips have changed since their verdicts ({some(stale)}). Judge the run again.")
    return compute_metrics(rows, _meta(run, manifest, protocol, verdicts.values()), official, notes, warnings)


def _manifest_of(run: Path, cases: Sequence[Case]) -> Manifest | None:
    """Another tool's may list its cases by their twins' ids."""
    manifest, owners = read_manifest(run), {twin.id: case.id for case in cases for twin in case.twins}
    return manifest and replace(manifest, cases=tuple(dict.fromkeys(owners.get(id_, id_) for id_ in manifest.cases)))


def _meta(run: Path, manifest: Manifest | None, protocol: JudgeProtocol, verdicts: Collection[Verdict]) -> Meta:
    """The official sampling's limit does not count the final frame that it adds."""
    is_official = all(verdict.sampling == "official" for verdict in verdicts)
    return Meta(
        run_id=(manifest.run_id if manifest else "") or run.resolve().name,
        judge=" + ".join(sorted({verdict.judge for verdict in verdicts} - {""})) or None,
        prompt_mode=(manifest.mode if manifest else "") or None,
        fps=float(PER_SECOND) if is_official else None,
        max_frames=protocol.frames - 1 if is_official else max(verdict.n_images for verdict in verdicts),
    )
