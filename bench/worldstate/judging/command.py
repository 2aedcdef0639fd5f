"""`stateworld bench worldstate judge`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import click

from stateworld.bench.running.flags import ray_option, workers_option
from stateworld.bench.running.runner import Runner
from stateworld.bench.worldstate.case import Case
from stateworld.bench.worldstate.cases.loading import FROZEN, cases_of_run
from stateworld.bench.worldstate.flags import cases_option, only_option
from stateworld.bench.worldstate.judging.calls import share_record
from stateworld.bench.worldstate.judging.controls import Control, control_run
from stateworld.bench.worldstate.judging.flags import judge_options
from stateworld.bench.worldstate.judging.gathering import Gathering, check_destination, gather_clips
from stateworld.bench.worldstate.judging.outside import outside_runs
from stateworld.bench.worldstate.judging.protocol import ProtocolName, choose_protocol
from stateworld.bench.worldstate.judging.sampling import Sampling
from stateworld.bench.worldstate.judging.stage import judge_clips, need_judge
from stateworld.bench.worldstate.judging.summary import Summary, summarise, tell
from stateworld.core import StateworldError
from stateworld.core.console import say_json
from stateworld.core.flags import FOLDER, json_option, load_environment


@click.command()
@click.argument("run", type=FOLDER, required=False)
@click.option("--clips", type=FOLDER, help="Judge an outside model's clips, which are named like B01-A.mp4.")
@click.option("--control", type=click.Choice(get_args(Control)), help="Judge RUN's clips spoilt, to test the judge.")
@click.option("--out", type=FOLDER, help="The run to make of --clips or of a control.")
@cases_option
@only_option
@judge_options
@ray_option
@workers_option
@json_option
def judge(
    run: Path | None,
    clips: Path | None,
    control: Control | None,
    out: Path | None,
    source: str | None,
    only: str | None,
    model: str | None,
    protocol: ProtocolName | None,
    sampling: Sampling | None,
    frames: int | None,
    templates: Path | None,
    ray: str | None,
    workers: int | None,
    as_json: bool,
) -> None:
    """Ask a vision model how each of RUN's clips ends."""
    _, settings = load_environment(model=model)
    need_judge(settings)
    if run is not None and clips is None:
        cases, gatherings = _of_a_run(run, control, out, source, only)
    elif clips is not None and out is not None and run is None and control is None:
        cases, gatherings = _of_outside_clips(clips, out, source, only)
    else:
        raise click.UsageError("give either RUN, or --clips DIR --out RUN. A --control is made from a RUN.")
    summaries: list[Summary] = []
    for folder, gathering in gatherings.items():
        chosen = choose_protocol(protocol, sampling, frames, templates, run=run or folder)
        with Runner(folder, settings, ray=ray, workers=workers) as runner:
            lost = gather_clips(runner, cases, gathering) if gathering else {}
            if run is not None and control is not None:
                share_record(run, folder, [case.id for case in cases])
            summaries.append(summarise(folder, chosen, judge_clips(runner, cases, chosen), lost))
        if not as_json:
            tell(summaries[-1])
    if as_json:
        say_json({"runs": summaries})
    if any(summary.failed for summary in summaries):
        sys.exit(1)


def _of_a_run(
    run: Path, control: Control | None, out: Path | None, source: str | None, only: str | None
) -> tuple[list[Case], dict[Path, Gathering | None]]:
    if out is not None and control is None:
        raise click.UsageError("--out goes with --clips or --control. A run's verdicts go in the run itself.")
    if not (run / "videos").is_dir():
        lack = f"{run} has no videos/" if run.is_dir() else f"there is no folder {run}"
        raise StateworldError(f"{lack}. Render a run first, or judge a folder of clips with --clips DIR --out RUN.")
    cases = cases_of_run(run, source, only)
    return cases, _checked([control_run(run, out, cases, control)]) if control else {run: None}


def _of_outside_clips(
    clips: Path, out: Path, source: str | None, only: str | None
) -> tuple[list[Case], dict[Path, Gathering | None]]:
    if source is None and not (out / FROZEN).is_dir():
        raise StateworldError("say which cases the clips are of: --cases standard, or the official data set's folder.")
    known = cases_of_run(out, source)
    cases = cases_of_run(out, source, only) if only else known
    return cases, _checked(outside_runs(clips, out, cases, known))


def _checked(gatherings: Sequence[Gathering]) -> dict[Path, Gathering | None]:
    for gathering in gatherings:
        check_destination(gathering)
    return {gathering.run: gathering for gathering in gatherings}
