"""Clearing out verdicts that no longer hold. It is done first, so that not even an interruption leaves one."""

import shutil
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from stateworld.bench.running.files import read_json
from stateworld.bench.worldstate.judging.footage import has_content
from stateworld.bench.worldstate.verdict import Verdict
from stateworld.core import StateworldError
from stateworld.core.console import warn
from stateworld.core.errors import writing
from stateworld.core.rendering.digests import digest
from stateworld.core.runs.folder import inside

_SET_ASIDE = "verdicts-replaced"


def drop_stale_verdicts(run: Path, keys: Mapping[str, str | None]) -> None:
    """`keys` are of the clips about to be judged, with None for a missing one. Any other needs only its video.

    The record of calls can give one of our verdicts back. Another tool's is set aside instead.
    """
    set_aside = 0
    for path in sorted(inside(run, "verdicts").glob("*.json")):
        clip = path.stem
        try:
            verdict = read_json(path, Verdict)
        except StateworldError:
            verdict = Verdict(clip)
        if verdict.key == keys[clip] if clip in keys else not verdict.key or _is_of_its_video(run, clip, verdict):
            continue
        with writing(path):
            if verdict.key:
                path.unlink()
                shutil.rmtree(inside(run, f"frames/{clip}"), ignore_errors=True)
                (inside(run, "frames") / f"{clip}.png").unlink(missing_ok=True)
            else:
                _set_aside(run, path)
                set_aside += 1
    if set_aside:
        warn(f"{set_aside} verdicts that stateworld did not write were moved to {run / _SET_ASIDE}")


def _is_of_its_video(run: Path, clip: str, verdict: Verdict) -> bool:
    video = run / "videos" / f"{clip}.mp4"
    return has_content(video) and digest(video) == verdict.video_digest


def _set_aside(run: Path, path: Path) -> None:
    folder = inside(run, _SET_ASIDE)
    folder.mkdir(exist_ok=True)
    names = (path.name if number == 1 else f"{path.stem}.{number}.json" for number in count(1))
    path.replace(next(folder / name for name in names if not (folder / name).exists()))
