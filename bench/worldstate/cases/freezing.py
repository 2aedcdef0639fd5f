"""Cases as files: a folder for each, with its world and all that the world uses."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from stateworld.bench.running.files import write_file
from stateworld.bench.worldstate.case import Case
from stateworld.bench.worldstate.cases.loading import FROZEN
from stateworld.core import StateworldError
from stateworld.core.errors import writing
from stateworld.core.runs.folder import inside


def freeze_cases(run: Path, cases: Sequence[Case]) -> None:
    """Gives a run its own copy of the cases, so that it can be judged and scored when their source has gone."""
    for case in cases:
        files, folder = world_files(case), inside(run, f"{FROZEN}/{case.id}")
        if all((folder / name).is_file() and (folder / name).read_bytes() == data for name, data in files.items()):
            continue
        if case.origin and Path(case.origin.file).resolve().is_relative_to(folder.resolve()):
            continue  # The run's copy is the source.
        with writing(folder):
            shutil.rmtree(folder, ignore_errors=True)
        for name, content in files.items():
            write_file(run, f"{FROZEN}/{case.id}/{name}", content)


def world_files(case: Case) -> dict[str, bytes]:
    """The contents of a case's folder. The world comes last, so a folder that has it is whole."""
    if case.origin is None:
        raise StateworldError(f"{case.id} was not read from a file, so it cannot be saved")
    world = case.origin.world
    try:
        files = {name: path.read_bytes() for name, path in case.origin.files.items()}
    except OSError as error:
        raise StateworldError(f"cannot read {error.filename}: {error.strerror}") from None
    return files | {"world.json" if world.is_json else "world.toml": world.text.encode()}


def frozen_frame(run: Path, case: Case) -> Path | None:
    """The run's copy of a case's own first frame."""
    names = (name for name, path in (case.origin.files if case.origin else {}).items() if path == case.frame)
    return next((run / FROZEN / case.id / name for name in names), None)
