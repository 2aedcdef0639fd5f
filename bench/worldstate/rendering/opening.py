"""Opening a run for more clips. All of a run's clips are made in one way, which its manifest records."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from stateworld.bench.worldstate.case import Case
from stateworld.bench.worldstate.cases.freezing import freeze_cases
from stateworld.bench.worldstate.cases.loading import FROZEN, STANDARD, SUITES
from stateworld.bench.worldstate.manifest import MANIFEST, Manifest, read_manifest, write_manifest
from stateworld.bench.worldstate.rendering.headless import check_run
from stateworld.core import StateworldError
from stateworld.core.console import warn

_FIXED = {
    "model": "--backend",
    "mode": "--probe",
    "seed": "--seed",
    "size": "--size",
    "seconds": "--seconds",
}


def default_source(run: Path) -> str | None:
    """With no `--cases`, a run goes on with its suite, or else with its own copy of its cases, as None."""
    found = read_manifest(run)
    if found is None or not (run / FROZEN).is_dir():
        return STANDARD
    return found.source if found.source in SUITES else None


def require_run_or_new(run: Path) -> None:
    if run.is_dir() and not (run / MANIFEST).exists() and any(not path.name.startswith(".") for path in run.iterdir()):
        raise StateworldError(f"{run} is not empty, and is not a run. Name another folder.")


def require_same_run(run: Path, wanted: Manifest) -> None:
    """The folder must be new, or a run that was begun in the same way. One that has no clip yet may start afresh."""
    require_run_or_new(run)
    if (found := read_manifest(run)) is None:
        return
    if found.seed is not None and not any((run / "videos").glob("*.mp4")):
        return
    if found.external != wanted.external or found.seed is None:
        kind = "clips that were made outside stateworld" if found.external else "a backend's own clips"
        raise StateworldError(f"{run} is a run of {kind}. Name another folder.")
    unlike = [
        f"{flag} {_spelt(getattr(found, key))}, not {_spelt(getattr(wanted, key))}"
        for key, flag in _FIXED.items()
        if getattr(found, key) != getattr(wanted, key)
    ]
    if not unlike and found.template != wanted.template:
        unlike = ["another template, which its manifest has"]
    if not unlike and found.setup != wanted.setup:
        unlike = [f"other options for {found.model}"]
    if unlike:
        raise StateworldError(
            f"{run} was rendered with {'; '.join(unlike)}. Go on as it began, or name another folder."
        )


def open_run(run: Path, cases: Sequence[Case], wanted: Manifest) -> Manifest:
    """Adds the cases to the run, and returns its manifest. Its notes are told now, before the slow work."""
    require_same_run(run, wanted)
    found = read_manifest(run)
    earlier = found if found and any((run / "videos").glob("*.mp4")) else Manifest()
    is_whole = set(earlier.cases) <= {case.id for case in cases}
    manifest = replace(
        wanted,
        source=_joined(earlier.source, wanted.source) or (found.source if found else ""),
        cases=tuple(sorted({*earlier.cases, *(case.id for case in cases)})),
        notes=tuple(dict.fromkeys((*(() if is_whole else earlier.notes), *wanted.notes))),
    )
    write_manifest(run, manifest)
    freeze_cases(run, cases)
    manifest = replace(manifest, notes=tuple(dict.fromkeys((*manifest.notes, *check_run(run, manifest.cases)))))
    write_manifest(run, manifest)
    for note in manifest.notes:
        warn(note)
    return manifest


def _joined(earlier: str, source: str) -> str:
    return " + ".join(dict.fromkeys(filter(None, (*earlier.split(" + "), source))))


def _spelt(value: object) -> str:
    return "left out" if value is None else "x".join(map(str, value)) if isinstance(value, tuple) else str(value)
