"""The files beside the videos: WBench's `meta.json` and `turns.json`, and our own `manifest.json`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from stateworld.bench.running.files import read_json, to_json, write_file
from stateworld.bench.running.receipts import WORK
from stateworld.bench.wbench.playing import Outcome, Played
from stateworld.bench.wbench.tasks import combined_name
from stateworld.core import StateworldError
from stateworld.core.errors import writing
from stateworld.core.rendering.abilities import Size
from stateworld.core.runs.folder import inside

META = "meta.json"
_MANIFEST = "manifest.json"
_THE_USERS = ("org", "contact")


class Manifest(Struct, frozen=True):
    """What ran, and how each case went, over every command that was run in the folder."""

    backend: str
    ref: str
    size: Size
    seconds: float
    notes: tuple[str, ...] = ()
    cases: dict[str, Played] = {}
    failed: dict[str, str] = {}


def open_run(run: Path, wanted: Manifest) -> Manifest:
    """A folder holds one condition, so that no submission mixes two."""
    _read_meta(run)
    if not (run / _MANIFEST).exists():
        if any(path.name not in (WORK, META) and path.is_dir() for path in run.iterdir()):
            raise StateworldError(f"{run} has other things in it, and is not a WBench run. Choose another --out.")
        write_file(run, _MANIFEST, to_json(wanted))
        return wanted
    found = read_json(run / _MANIFEST, Manifest)
    if _condition(found) == _condition(wanted):
        return found
    if found.cases or (run / "segments").exists():
        raise StateworldError(f"{run} was played with {_condition(found)}. Use those, or choose another --out.")
    write_file(run, _MANIFEST, to_json(wanted))
    return wanted


def write_submission(run: Path, earlier: Manifest, outcome: Outcome, split: str) -> Manifest:
    """A case that failed loses any older video. What the user has filled in of `meta.json` is kept."""
    for id_ in outcome.failed:
        with writing(run / combined_name(id_)):
            inside(run, combined_name(id_)).unlink(missing_ok=True)
    others = {id_: case for id_, case in earlier.cases.items() if id_ not in outcome.played}
    others = {id_: case for id_, case in others.items() if inside(run, combined_name(id_)).is_file()}
    cases = others | outcome.played
    failed = {id_: problem for id_, problem in (earlier.failed | outcome.failed).items() if id_ not in cases}
    notes = tuple(dict.fromkeys((*outcome.notes, *(earlier.notes if others else ()))))
    manifest = replace(earlier, notes=notes, cases=cases, failed=failed)
    write_file(run, _MANIFEST, to_json(manifest))
    turns = {id_: {"turn_frames": case.turn_frames} for id_, case in cases.items()}
    write_file(run, "turns.json", to_json({"fps": next((case.fps for case in cases.values()), None), "cases": turns}))
    usual = {"model_name": run.name, "type": "text", "display_name": f"{earlier.backend} (stateworld, {earlier.ref})"}
    meta = usual | dict.fromkeys(_THE_USERS, "") | _read_meta(run) | {"num_videos": len(cases), "split": split}
    write_file(run, META, to_json(meta))
    return manifest


def left_to_fill(run: Path) -> Sequence[str]:
    meta = _read_meta(run)
    return [key for key in _THE_USERS if not meta.get(key)]


def _read_meta(run: Path) -> dict[str, Any]:
    return read_json(run / META, dict[str, Any]) if (run / META).exists() else {}


def _condition(manifest: Manifest) -> str:
    width, height = manifest.size
    return f"--backend {manifest.backend} --ref {manifest.ref} --size {width}x{height} --seconds {manifest.seconds:g}"
