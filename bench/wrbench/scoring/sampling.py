"""Which of a clip's frames each dimension looks at."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from stateworld.core.errors import RenderError
from stateworld.core.rendering.video import opened_clip, read_frames, video_of

_A_SECOND = 2
_FEWEST, _MOST_FOR_INTEGRITY, _MOST_FOR_A_JUDGE = 4, 16, 32


def length_of(path: Path) -> tuple[int, float]:
    """How many frames a clip decodes to, which its header may misstate, and their rate. An unknown rate is 0."""
    with opened_clip(path) as container:
        stream = video_of(container, path)
        if not (count := sum(1 for _ in container.decode(stream))):
            raise RenderError(f"{path} holds no video")
        return count, float(stream.average_rate or 0)


def frames_at(path: Path, indices: Sequence[int]) -> list[Image.Image]:
    wanted = set(indices)
    return [Image.fromarray(pixels) for index, (_, pixels) in enumerate(read_frames(path)) if index in wanted]


def evenly(count: int, wanted: int) -> list[int]:
    """From the first frame to the last, none twice."""
    return sorted({round(place) for place in np.linspace(0, count - 1, wanted).tolist()})


def for_integrity(count: int, fps: float) -> list[int]:
    """Two a second and both ends, as WRBench's shipped code takes them."""
    if not fps:
        return evenly(count, _MOST_FOR_INTEGRITY)
    places = np.arange(0, count, max(fps / _A_SECOND, 1)).tolist()
    chosen = sorted({count - 1, *(min(round(place), count - 1) for place in places)})
    if len(chosen) < _FEWEST:
        chosen = sorted({*chosen, *evenly(count, _FEWEST)})
    if len(chosen) > _MOST_FOR_INTEGRITY:
        chosen = [chosen[int(place)] for place in np.linspace(0, len(chosen) - 1, _MOST_FOR_INTEGRITY)]
    return chosen


def for_a_judge(count: int, fps: float, wanted: int | None) -> list[int]:
    """By default two for each second, as WRBench's judge gets."""
    usual = min(max(int(count / fps * _A_SECOND) if fps else 0, _FEWEST), _MOST_FOR_A_JUDGE)
    return evenly(count, wanted or usual)
