"""`score` and `compare`."""

from pathlib import Path

import click

from stateworld.bench.worldstate.flags import cases_option, only_option
from stateworld.core import flags

official_option = click.option(
    "--official", is_flag=True, help="Leave out missing clips and unreadable replies, as the official tool does."
)


@click.command(short_help="Work out a run's metrics from its verdicts, and write its reports.")
@click.argument("run", metavar="RUN_DIR", type=flags.FOLDER)
@cases_option
@only_option
@official_option
@click.option("--out", type=flags.FOLDER, metavar="DIR", help="Write here, and not in RUN_DIR.")
@click.option("--no-clips", is_flag=True, help="Embed no clips in report.html.")
@flags.json_option
def score(
    run: Path, source: str | None, only: str | None, official: bool, out: Path | None, no_clips: bool, as_json: bool
) -> None:
    """Score the verdicts in RUN_DIR, and write metrics.json, report.md, FAILURES.md and report.html.

    It needs only verdicts/ and the cases. A missing clip or an unreadable reply counts as a failure.
    With --json it prints metrics.json.
    """
    from stateworld.bench.worldstate.cases.loading import cases_of_run
    from stateworld.bench.worldstate.scoring.stage import score_run
    from stateworld.bench.worldstate.scoring.terminal import tell_metrics

    metrics = score_run(run, cases_of_run(run, source, only), official=official, out=out, clips=not no_clips)
    tell_metrics(metrics, as_json)


@click.command()
def compare() -> None:
    """Compare runs."""
