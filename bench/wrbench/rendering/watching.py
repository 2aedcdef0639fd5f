"""Watching a clip's id pass: does the subject leave and return, and is the event complete when it does?"""

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from stateworld.bench.wrbench.manifest import LookAway
from stateworld.bench.wrbench.rendering.pacing import gap_in
from stateworld.bench.wrbench.rendering.roles import SUBJECT
from stateworld.core import RenderRequest, VisualScript
from stateworld.spatial.composition import Instant, foreground
from stateworld.spatial.figures import cast_of
from stateworld.spatial.gl.grey import GreyCanvas
from stateworld.spatial.preview.frames import entity_ids
from stateworld.spatial.shooting import shoot

_SAME = 0.02
"""The share of the actors' pixels that may differ between two pictures of the same state."""
_LOOKS = 6


def watch(canvas: GreyCanvas, request: RenderRequest) -> LookAway:
    """Frames are set beside the ending, drawn under their camera from the settled scene, with no animation."""
    script, instants = request.script, list(shoot(request, steady=True).instants())
    ids = entity_ids(script)
    actors = [ids[name] for name in _actors(script)]
    stage = instants[-1].stage
    start, ending = cast_of(script.before, stage), cast_of(script.after, stage)

    def id_pass(instant: Instant) -> NDArray[np.uint16]:
        return canvas.passes(foreground(instant)[0], instant.camera, ids)[1]

    def unlike_the_ending(picture: NDArray[np.uint16], instant: Instant) -> float:
        settled = id_pass(replace(instant, cast=ending))
        either = np.isin(picture, actors) | np.isin(settled, actors)
        return float((picture != settled)[either].mean()) if either.any() else 0.0

    changes = unlike_the_ending(id_pass(replace(instants[-1], cast=start)), instants[-1]) > _SAME
    pictures = [id_pass(instant) for instant in instants]
    left, returned = gap_in([bool((picture == ids[SUBJECT]).any()) for picture in pictures])
    if returned is None:
        return LookAway(changes, left)
    # Closest together just after the return, where an event that is late would show.
    looks = {returned - 1 + round(look) for look in np.geomspace(1, len(instants) - returned, _LOOKS).tolist()}
    mismatch = max(unlike_the_ending(pictures[frame], instants[frame]) for frame in looks)
    return LookAway(changes, left, returned, round(mismatch, 4), mismatch <= _SAME)


def _actors(script: VisualScript) -> set[str]:
    """The subject, and whatever else the event changes."""
    before, after = ({each.id: each for each in scene.entities if each.prop} for scene in (script.before, script.after))
    return {SUBJECT} | {name for name in before | after if before.get(name) != after.get(name)}
