"""A case as scripts of one scene. Each turn starts where the last one left the camera and the subject."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from stateworld.bench.wbench.cases import Case
from stateworld.bench.wbench.placing import SUBJECT, Placement, opening, switched
from stateworld.bench.wbench.sighting import Box
from stateworld.bench.wbench.telling import bare_sentence, told_script
from stateworld.bench.wbench.vocabulary import STOP, Move, Switch
from stateworld.bench.wbench.walking import Walk, walk
from stateworld.core import EntityView, Event, Moment, SceneView, VisualScript

_SETTING = "an open meadow"
"""Clay's rooms have an open side, and a case's camera may turn all the way round."""
_USUAL_SPACING = 6.0
_REACH = 2.4
_CLEARANCE = 0.14
_PILLAR = (0.07, 0.42, 0.07)
"""These three are in units of the landmarks' spacing."""


class Shot(Struct, frozen=True):
    """One turn. `drawn` is for previews and for clay, `told` is for prompts, and `sentence` is the bare one.

    Only a move has a preview, and then only if it `is_drawable`.
    """

    drawn: VisualScript
    told: VisualScript
    sentence: str
    is_move: bool
    is_drawable: bool


def stage_case(case: Case, box: Box, aspect: float) -> list[Shot]:
    """`box` is where the subject is in the first picture."""
    walks, now = [], opening(case.subject, case.view, box, aspect)
    for turn in case.turns:
        match turn.interaction:
            case Move(keys) if keys != STOP:
                walks.append(walk(now, keys, aspect))
            case Switch(end=view):
                walks.append(Walk("", (now, switched(now, view, case.subject, aspect))))
            case _:
                walks.append(Walk("static", (now, now)))
        now = walks[-1].way[-1]
    landmarks = tuple(_landmarks([placement for each in walks for placement in each.way]))
    spots = np.array([landmark.at for landmark in landmarks])
    (left, _, far), (right, _, near) = spots.min(axis=0).tolist(), spots.max(axis=0).tolist()
    bounds = (left, 0.0, far), (right, landmarks[0].size[1], near)

    def scene(placement: Placement) -> SceneView:
        is_seen = placement.view == "third_person"
        entities = (*[placement.subject] * is_seen, *landmarks)
        follows = SUBJECT if is_seen else None
        return SceneView(entities, setting=_SETTING, bounds=bounds, viewpoint=placement.viewpoint, follows=follows)

    shots = []
    for index, (turn, each) in enumerate(zip(case.turns, walks, strict=True)):
        before, after = each.way[0], each.way[-1]
        # A camera program does its own moving. With none, the script's change of scene does.
        start, end = scene(before), scene(before if each.program else after)
        moments = () if each.program else (Moment(Event(), end),)
        drawn = VisualScript(index + 1, start, moments, end, each.program or "")
        told, sentence = told_script(case, index, before, after), bare_sentence(turn, before.view)
        shots.append(Shot(drawn, told, sentence, isinstance(turn.interaction, Move), each.program is not None))
    return shots


def _landmarks(way: Sequence[Placement]) -> Iterator[EntityView]:
    """Pillars on a lattice, for parallax. None stands in the camera's way, or between it and the subject."""
    eyes = np.array([placement.viewpoint.at[::2] for placement in way])
    subjects = np.array([(p.subject.at if p.view == "third_person" else p.viewpoint.at)[::2] for p in way])
    spacing = float(np.linalg.norm(eyes - subjects, axis=1).max()) or _USUAL_SPACING
    girth = max(math.hypot(*p.subject.size[::2]) / 2 * (p.view == "third_person") for p in way)
    sightlines = np.linspace(eyes, subjects, 8).reshape(-1, 2) / spacing
    low, high = np.floor(sightlines.min(axis=0) - _REACH), np.ceil(sightlines.max(axis=0) + _REACH)
    size = (_PILLAR[0] * spacing, _PILLAR[1] * spacing, _PILLAR[2] * spacing)
    for column, row in itertools.product(*(range(int(a), int(b) + 1) for a, b in zip(low, high, strict=True))):
        spot = np.array([column + 0.5, row + 0.25])
        is_clear = np.linalg.norm(sightlines - spot, axis=1).min() > _CLEARANCE + girth / spacing
        if is_clear and np.linalg.norm(eyes / spacing - spot, axis=1).min() < _REACH:
            x, z = (spot * spacing).tolist()
            yield EntityView(f"pillar {column} {row}", "a pillar", prop="pillar", at=(x, 0.0, z), size=size)
