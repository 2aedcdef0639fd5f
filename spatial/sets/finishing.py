"""Making a set of its parts: glazing windows, lighting fires and lamps, and cutting scenery into pieces to cull."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from stateworld.spatial.colours import FIRELIGHT
from stateworld.spatial.picture import Atmosphere, Glow, Plane, Scenery
from stateworld.spatial.props.model import Part
from stateworld.spatial.props.things.fires import flame
from stateworld.spatial.sets.kit import spun, tinted
from stateworld.spatial.sets.model import Dressing, Fire, Set
from stateworld.spatial.shapes import Shape, join

GROUND = Plane((0.0, 1.0, 0.0), 0.0)

_LIVE_FIRES = 3
_FIRE_POWER = 4.6
_LAMP_REACH = 4.5
_OCTANTS = np.array(list(itertools.product((False, True), repeat=3)))


class Group(Struct, frozen=True):
    """Dressing that folds away together: see Scenery. It is cut into pieces no wider than `piece`."""

    dressing: Sequence[Dressing]
    front: Plane | None = None
    bed: Plane = GROUND
    piece: float = math.inf
    receives_shadow: bool = False


def finished(
    ground: Shape, groups: Sequence[Group], air: Atmosphere, glaze: Callable[[Shape], Shape], pitch: float
) -> Set:
    """Only the fires nearest the entities flicker and light them. Other light is painted on, and costs nothing."""
    fires = [thing.fire for group in groups for thing in group.dressing if thing.fire]
    live = sorted(fires, key=lambda fire: math.hypot(*fire.at))[:_LIVE_FIRES]
    lamps = [
        replace(lamp, front=group.front)
        for group in groups
        for thing in group.dressing
        if (lamp := _firelight(thing.fire) if thing.fire and thing.fire not in live else thing.lamp)
    ]
    flames: list[Part] = []
    scenery: list[Scenery] = []
    for group in groups:
        fires = [thing.fire for thing in group.dressing if thing.fire]
        own = [_live_flame(fire, group.front) for fire in fires if fire in live]
        shape = _lit(join(thing.shape for thing in group.dressing), lamps, air)
        shape = join([glaze(join(thing.glass for thing in group.dressing)), shape])
        shape += join(_still_flame(fire) for fire in fires if fire not in live)
        fittings = tuple(part.shape for part in own)
        for piece in _cut(shape, group.piece):
            corners = np.where(_OCTANTS, *reversed(piece.bounds()))
            scenery.append(Scenery(piece, corners, group.front, group.bed, fittings, group.receives_shadow))
        flames += own
    air = replace(air, scenery=tuple(scenery), halos=tuple(lamp for lamp in lamps if lamp.halo))
    return Set(_lit(ground, lamps, air), air, pitch, tuple(flames))


def _live_flame(fire: Fire, front: Plane | None) -> Part:
    part = flame(fire.at, fire.height, _FIRE_POWER)
    return replace(part, glow=replace(_firelight(fire), front=front))


def _firelight(fire: Fire) -> Glow:
    x, y, z = fire.at
    return Glow((x, y + fire.height * 0.45, z), FIRELIGHT, _FIRE_POWER, fire.height * 1.9, 0.6)


def _still_flame(fire: Fire) -> Shape:
    tongue = spun([(0, 0), (0.28, 0.26), (0, 1)], "#ff8f2b", 5).glowing()
    tongue = tinted(tongue, (1.0, 0.9, 0.5), 1 - 2 * tongue.corners[..., 1])
    return tongue.scaled(fire.height, fire.height, fire.height).at(*fire.at)


def _lit(shape: Shape, lamps: Sequence[Glow], air: Atmosphere) -> Shape:
    """Paint that looks in this air as the shape would under the lamps. Their light fades as a canvas's does."""
    if not lamps:
        return shape
    gain = np.zeros_like(shape.corners)
    for lamp in lamps:
        offsets = shape.corners[:, 0] - lamp.at
        near = np.flatnonzero(np.einsum("ij,ij->i", offsets, offsets) < _LAMP_REACH**2)
        if len(near):
            rays = shape.corners[near] - lamp.at
            square = np.einsum("ijk,ijk->ij", rays, rays)[..., None]
            gain[near] += np.square(lamp.colour) * lamp.power / (0.9 + square * (0.7 + 0.25 * square))
    usual = np.square(air.sky) + 0.35 * np.square(air.sun)
    paint = shape.paint.copy()
    paint[..., :3] *= np.sqrt(1 + gain * (1 - paint[..., 3:]) * 0.6 * air.lamp_power / usual)
    # Capping each channel by itself would turn firelight green.
    paint[..., :3] /= np.maximum(np.maximum(paint[..., :1], paint[..., 1:2]), paint[..., 2:3].clip(1))
    return Shape(shape.corners, paint)


def _cut(shape: Shape, width: float) -> Iterator[Shape]:
    if not len(shape.corners):
        return
    if width == math.inf:
        yield shape
        return
    spots = shape.corners[:, 0, ::2]
    low, span = spots.min(axis=0), np.ptp(spots, axis=0) + 1e-6
    counts = np.ceil(span / width).clip(1)
    cells = ((spots - low) / span * counts).astype(int) @ (1, counts[0])
    yield from (shape.where(cells == cell) for cell in np.unique(cells))
