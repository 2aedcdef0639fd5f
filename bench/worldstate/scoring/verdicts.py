"""Reading a run's `verdicts/`, whichever tool wrote them."""

from pathlib import Path
from typing import Any

import msgspec

from stateworld.bench.running.files import read_json
from stateworld.bench.worldstate.verdict import Verdict
from stateworld.core import FileError, StateworldError
from stateworld.core.errors import quote

VERDICTS = "verdicts"


def verdict_files(run: Path) -> dict[str, Path]:
    """By clip. There is at least one."""
    if not run.is_dir():
        raise StateworldError(f"there is no folder {run}")
    files = {file.stem: file for file in sorted((run / VERDICTS).glob("*.json")) if not file.name.startswith(".")}
    if not files:
        raise StateworldError(f"{run} has no {VERDICTS}/CLIP.json. Make them with `stateworld bench worldstate judge`.")
    return files


def read_verdict(file: Path) -> Verdict:
    try:
        verdict = msgspec.convert(_without_nulls(read_json(file, dict[str, Any])), Verdict, strict=False)
    except (FileError, msgspec.ValidationError) as error:
        problem = error.problem if isinstance(error, FileError) else str(error)
        fix = "Judge the clip again, or delete this file to count the clip as missing."
        raise FileError(str(file), None, f"not a verdict: {problem.rstrip('.')}. {fix}") from None
    if verdict.clip_id != file.stem:
        raise FileError(str(file), None, f"this is the verdict on {quote(verdict.clip_id)}, and must be named so")
    return verdict


def _without_nulls(table: dict[str, Any]) -> dict[str, Any]:
    """Other tools write null for a list or a sentence that the judge left out."""
    kept = {key: value for key, value in table.items() if value is not None}
    if isinstance(answers := kept.get("verdict"), dict):
        kept["verdict"] = {key: value for key, value in answers.items() if value is not None}
    return kept
