"""What a run's id passes add up to."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from stateworld.bench.wrbench.manifest import LookAway, Video


class Tally(Struct, frozen=True):
    """Of some clips, those whose subject leaves and returns. The other counts are of those."""

    clips: int
    returned: int
    complete: int
    changing: int
    changing_and_complete: int


def tallies(looks: Iterable[tuple[str, LookAway | None]]) -> dict[str, Tally]:
    """For each way of turning, from each clip's camera and look, and then for both as `yaw`."""
    turns = [(camera, look) for camera, look in looks if look is not None and camera.startswith("yaw")]
    groups = {name: [look for camera, look in turns if camera.startswith(name)] for name in ("yaw_LR", "yaw_RL", "yaw")}
    return {name: _tally(group) for name, group in groups.items() if group}


def tally_lines(by_camera: dict[str, Tally]) -> Iterator[str]:
    for camera, tally in by_camera.items():
        yield (
            f"{camera:<6}  the subject leaves and returns in {tally.returned} of {tally.clips} "
            f"({tally.returned / tally.clips:.0%}), and the event is then complete in {tally.complete}"
        )


def note_lines(videos: Sequence[Video]) -> Iterator[str]:
    for note, count in Counter(note for video in videos for note in video.notes).items():
        yield note if count == len(videos) else f"{note} ({count} of {len(videos)} clips)"


def _tally(looks: Sequence[LookAway]) -> Tally:
    returned = [look for look in looks if look.returned is not None]
    complete = [look for look in returned if look.complete]
    changing, both = (sum(look.changes for look in some) for some in (returned, complete))
    return Tally(len(looks), len(returned), len(complete), changing, both)
