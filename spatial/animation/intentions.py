"""What a moment's beats mean, given where each figure is (`marks`) and where it ends (`closing`)."""

import math
from collections.abc import Container, Sequence

from msgspec.structs import replace

from stateworld.core import Beat
from stateworld.spatial.animation.aiming import is_on_its_feet
from stateworld.spatial.animation.gestures import Gesture
from stateworld.spatial.animation.repertoire import GESTURES
from stateworld.spatial.animation.verbs import gesture_for
from stateworld.spatial.figures import Cast, Figure
from stateworld.spatial.transforms import vector

_TRAVELLING = ("pace", "jump", "sit", "sleep", "stand")


def guards_after_blows(beats: list[Beat]) -> list[Beat]:
    """A guard that is raised just before a blow is the reply to it."""
    for index in range(len(beats) - 1):
        first, second = beats[index : index + 2]
        has_replied = index > 0 and beats[index - 1].target == first.who
        meets = second.target == first.who and gesture_for(second.does).blow
        if meets and not has_replied and gesture_for(first.does).guards:
            beats[index : index + 2] = second, first
    return beats


def is_travelling(beat: Beat) -> bool:
    return any(gesture_for(beat.does) is GESTURES[name] for name in _TRAVELLING)


def is_a_reply(beat: Beat) -> bool:
    """Whether it can start the instant that its actor is touched. A blow in return has to wait its turn."""
    gesture = gesture_for(beat.does)
    return gesture is GESTURES["embrace"] or not (
        gesture.touch or gesture.missile or gesture.outburst or is_travelling(beat)
    )


def can_sit_on(actor: Figure, seat: Figure) -> bool:
    return actor.is_biped and is_on_its_feet(actor) and seat.prop.seat is not None and not seat.holders


def rises(old: Figure, new: Figure, control: str) -> bool:
    return new.controls.get(control, 0.0) > old.controls.get(control, 0.0)


def takes_posture(old: Figure, new: Figure, gesture: Gesture) -> bool:
    """Whether the scene has it end in the posture that the gesture names, or stand up as it says."""
    if gesture is GESTURES["stand"]:
        return any(rises(new, old, name) for name in ("sitting", "kneeling", "sleeping", "fallen"))
    return gesture.posture is not None and rises(old, new, gesture.posture)


def goes_on_foot(name: str, beats: Sequence[Beat], marks: Cast, closing: Cast) -> bool:
    old, new = marks[name], closing[name]
    distance = math.dist(old.at[::2], new.at[::2])
    if not old.prop.walks or old.holders or new.holders or new.controls.get("fallen"):
        return False
    is_knocked = distance < old.size[1] and _is_driven_off(name, beats, marks, closing)
    return old.rests_on != new.rests_on or (distance > old.size[1] / 50 and not is_knocked)


def lingers(name: str, beats: Sequence[Beat], marks: Cast, closing: Cast, walkers: Container[str]) -> bool:
    """Whether a walker has a part to play before it leaves: one that the beats put first, or one within its reach."""
    if _is_driven_off(name, beats, marks, closing):
        return True
    own = [beat for beat in beats if beat.who == name]
    if not own or is_travelling(own[0]):
        return False
    if any(map(is_travelling, own)):
        return True
    target, gesture = own[0].target or "", gesture_for(own[0].does)
    if target not in marks or marks[target].holders or not gesture.touch:
        return False
    if hauls(closing[name], gesture, marks[target], closing[target]):
        return False
    start, end = (math.dist(figure.at, marks[target].at) for figure in (marks[name], closing[name]))
    return start + 0.5 * marks[name].size[1] < end and target not in walkers


def hauls(actor: Figure, gesture: Gesture, old: Figure, new: Figure) -> bool:
    """Whether a thing is pushed or pulled along the floor from `old` to `new`, by an actor who ends beside it."""
    slides = old.at != new.at and old.at[1] == new.at[1] and not (old.prop.walks or old.holders or new.holders)
    reach = (math.hypot(*new.size[::2]) + actor.size[2]) / 2 + 0.5 * actor.size[1]
    return gesture.touch == "hands" and slides and is_on_its_feet(actor) and math.dist(actor.at, new.at) < reach


def first_stop(name: str, beats: Sequence[Beat], marks: Cast, closing: Cast) -> Figure:
    """Where a walker takes hold of a thing that it is to haul, or else where it ends."""
    actor, beat = closing[name], next((beat for beat in beats if beat.who == name), None)
    if beat is None or beat.target is None or beat.target not in marks:
        return actor
    old, new = marks[beat.target], closing[beat.target]
    if not hauls(actor, gesture_for(beat.does), old, new):
        return actor
    return replace(actor, at=vector([a + b - c for a, b, c in zip(actor.at, old.at, new.at, strict=True)]))


def _is_driven_off(name: str, beats: Sequence[Beat], marks: Cast, closing: Cast) -> bool:
    """Whether the first that happens to it is a blow or a push, and it ends further from whoever dealt that."""
    beat = next((beat for beat in beats if name in (beat.who, beat.target)), None)
    if beat is None or beat.who == name or gesture_for(beat.does).answer not in ("flinch", "rock", "cower"):
        return False
    source = closing[beat.who].at
    return math.dist(closing[name].at, source) > math.dist(marks[name].at, source)
