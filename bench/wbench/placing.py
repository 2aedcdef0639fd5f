"""Where the camera and the subject stand, at the start of a case and after a change of view. All is in metres."""

import math

from msgspec import Struct
from msgspec.structs import replace

from stateworld.bench.wbench.cases import Subject
from stateworld.bench.wbench.sighting import DEFAULT, Box
from stateworld.bench.wbench.vocabulary import View
from stateworld.core import EntityView, Viewpoint
from stateworld.spatial.lift.priors import prior_of, prop_for
from stateworld.spatial.props import find_prop

SUBJECT = "subject"
SUBJECT_NAME = "the Subject"
"""A prompt counts the things that have common names, and would say that a crowd is "exactly one person"."""

FIELD_OF_VIEW = 2 * math.degrees(math.atan(0.5))
"""Across. The focal length is taken to be the picture's width."""
_SCOPE = 3.0
_EYE_METRES = 1.6
_UNKNOWN_METRES = 1.2
_LOWEST_CAMERA = 0.4
"""As a share of the subject's height. To see feet high in the picture, the camera tilts rather than sinks."""
_USUAL_PROPS = {"human": "person", "robot": "person", "animal": "dog", "vehicle": "car"}
_VEHICLES = ("car", "boat", "cart")


class Placement(Struct, frozen=True):
    """In first person and through a scope, the `subject` is not drawn, and its place means nothing."""

    view: View
    viewpoint: Viewpoint
    subject: EntityView


def opening(subject: Subject, view: View, box: Box, aspect: float) -> Placement:
    """The camera looks along -z. In third person, the subject has its back to it, and its near side fills `box`."""
    body = _body(subject)
    if view != "third_person":
        return Placement(view, Viewpoint((0.0, _EYE_METRES, 0.0), fov=FIELD_OF_VIEW), body)
    left, top, right, bottom = box
    width, height, depth = body.size
    head, foot = (math.atan((edge - 0.5) / aspect) for edge in (top, bottom))
    for tilt in range(0, 55, 5):
        to_head, to_foot = (math.tan(min(angle + math.radians(tilt), 1.5)) for angle in (head, foot))
        away = height / max(to_foot - to_head, 1e-3)
        if (eye := away * to_foot) >= _LOWEST_CAMERA * height:
            break
    ahead = away * math.cos(math.radians(tilt)) + (eye - height / 2) * math.sin(math.radians(tilt))
    if not find_prop(body.prop or "").walks:
        width = (right - left) * ahead
        depth = min(width, height) if body.prop == "box" else depth
    at = ((left + right - 1) / 2 * ahead, 0.0, -away - depth / 2)
    viewpoint = Viewpoint((0.0, eye, 0.0), tilt=tilt, fov=FIELD_OF_VIEW)
    return Placement(view, viewpoint, replace(body, at=at, size=(width, height, depth)))


def switched(now: Placement, view: View, subject: Subject, aspect: float) -> Placement:
    """The camera goes into the subject's eyes, or draws back from them. It keeps its heading."""
    facing = now.viewpoint.facing
    if view == now.view:
        return now
    if view == "third_person":
        (x, _, z), usual = now.viewpoint.at, opening(subject, view, DEFAULT.box, aspect)
        back, heading = -usual.subject.at[2], math.radians(facing)
        eye = (x - back * math.sin(heading), usual.viewpoint.at[1], z - back * math.cos(heading))
        viewpoint = replace(usual.viewpoint, at=eye, facing=facing)
        return Placement(view, viewpoint, replace(usual.subject, at=(x, 0.0, z), facing=facing))
    viewpoint = replace(now.viewpoint, fov=FIELD_OF_VIEW / (_SCOPE if view == "scope" else 1))
    if now.view == "third_person":
        (x, _, z), height = now.subject.at, now.subject.size[1]
        viewpoint = replace(viewpoint, at=(x, 0.94 * height, z), tilt=0.0)
    return Placement(view, viewpoint, now.subject)


def _body(subject: Subject) -> EntityView:
    """The prop that its description names, if that suits its kind."""
    named = find_prop(prop_for(subject.name))
    suits = {"animal": named.walks, "vehicle": named.name in _VEHICLES, "human": named.name == "person", "robot": False}
    if not suits.get(subject.kind, True):
        prop = find_prop(_USUAL_PROPS[subject.kind])
        size = prop.size
    else:
        prop = named
        size = (_UNKNOWN_METRES,) * 3 if prop.name == "box" else prior_of(subject.name).size
    return EntityView(SUBJECT, SUBJECT_NAME, prop=prop.name, size=size, facing=180.0)
