"""Making a run out of clips that exist already: an outside model's, or a control's."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from stateworld.bench.running.files import write_file
from stateworld.bench.running.receipts import WORK
from stateworld.bench.running.runner import Runner
from stateworld.bench.running.task import Task
from stateworld.bench.worldstate.case import Case
from stateworld.bench.worldstate.cases.freezing import freeze_cases
from stateworld.bench.worldstate.judging.stage import video_of
from stateworld.bench.worldstate.judging.stale import drop_stale_verdicts
from stateworld.bench.worldstate.manifest import Manifest, read_manifest, write_manifest
from stateworld.core import StateworldError
from stateworld.core.errors import writing
from stateworld.core.runs.folder import inside


class Gathering(Struct, frozen=True):
    """A run to be made. Each task writes the video of the clip that it is named for. `prompts` are by clip."""

    run: Path
    manifest: Manifest
    tasks: Sequence[Task[str]]
    prompts: Mapping[str, str] = {}


def check_destination(gathering: Gathering) -> None:
    """Its folder must be new, or made from the same clips: videos in it are replaced and removed."""
    run, wanted = gathering.run, gathering.manifest
    if Path(wanted.source).is_relative_to(run.resolve()):
        raise StateworldError(f"{run} holds the clips themselves, which are never changed. Choose another --out.")
    if (found := read_manifest(run)) is None:
        if run.is_dir() and any(path.name != WORK for path in run.iterdir()):
            raise StateworldError(f"{run} is not empty, and is not a run. Choose another --out.")
    elif (found.source, found.model, found.mode) != (wanted.source, wanted.model, wanted.mode):
        raise StateworldError(f"{run} is a run of other clips ({found.model}, {found.mode}). Choose another --out.")


def gather_clips(runner: Runner, cases: Sequence[Case], gathering: Gathering) -> dict[str, str]:
    """Returns what went wrong, by clip. A clip whose source is gone, or unreadable, is gone from the run too."""
    run, earlier = runner.run, read_manifest(runner.run) or Manifest()
    ids = sorted({*earlier.cases, *(case.id for case in cases)})
    write_manifest(run, replace(gathering.manifest, run_id=run.name, cases=tuple(ids)))
    freeze_cases(run, cases)
    try:
        finished = runner.stage("gather", gathering.tasks, str)
    finally:
        drop_stale_verdicts(run, {})
    for clip in (twin.id for case in cases for twin in case.twins):
        with writing(run):
            if clip not in finished.results:
                video_of(run, clip).unlink(missing_ok=True)
            if clip in gathering.prompts:
                write_file(run, f"prompts/{clip}.txt", gathering.prompts[clip])
            else:
                inside(run, f"prompts/{clip}.txt").unlink(missing_ok=True)
    return finished.failures
