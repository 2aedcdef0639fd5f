"""What a turn of WBench may ask for. A token that is not here is refused, and never guessed at."""

import re
from typing import Literal

from msgspec import Struct

from stateworld.core import StateworldError
from stateworld.core.errors import quote, unknown

View = Literal["first_person", "third_person", "scope"]

STOP = "stop"
_OPPOSITES = (("W", "S"), ("A", "D"), ("left", "right"), ("up", "down"))
_KEYS = tuple(key for pair in _OPPOSITES for key in pair)
_ALIASES = {"←": "left", "→": "right", "↑": "up", "↓": "down", "forward": "W", "backward": "S"} | {
    f"{prefix}_{way}": way
    for prefix, ways in (("cam", _KEYS[4:]), ("look", _KEYS[4:]), ("yaw", _KEYS[4:6]), ("pitch", _KEYS[6:]))
    for way in ways
}
_SPELLINGS = {key.lower(): key for key in (*_KEYS, STOP)} | _ALIASES
_SWITCHES: dict[str, tuple[View, View]] = {
    "fp_to_tp": ("first_person", "third_person"),
    "tp_to_fp": ("third_person", "first_person"),
    "fp_to_fp": ("first_person", "first_person"),
    "tp_to_tp": ("third_person", "third_person"),
    "fp_to_scope": ("first_person", "scope"),
    "scope_to_fp": ("scope", "first_person"),
}
_TYPES = ("navigation", "subject_action", "event_edit", "perspective_switch")


class Move(Struct, frozen=True):
    """`keys` are joined by `+` in their usual order, as in "W+left", or else are `stop`."""

    keys: str


class Happening(Struct, frozen=True):
    """Something that the subject does, or an event that is edited in."""

    text: str
    is_the_subjects: bool


class Switch(Struct, frozen=True):
    """A change of view. `detail` says more of the new one."""

    start: View
    end: View
    detail: str = ""


Interaction = Move | Happening | Switch


def read_interaction(kind: str, action: str) -> Interaction:
    if kind not in _TYPES:
        raise StateworldError(unknown("type", kind, _TYPES))
    if not action.strip():
        raise StateworldError("it has no action")
    if kind == "navigation":
        return _read_move(action)
    if kind == "perspective_switch":
        return _read_switch(action)
    return Happening(action.strip(), is_the_subjects=kind == "subject_action")


def _read_move(action: str) -> Move:
    keys = set()
    for token in map(str.strip, re.split("[+,]", action)):
        if token.lower() not in _SPELLINGS:
            known = f"{', '.join(_KEYS)}, their arrows and {STOP}"
            raise StateworldError(f"unknown move {quote(token)}. The moves are {known}, alone or joined by +.")
        keys.add(_SPELLINGS[token.lower()])
    for one, other in _OPPOSITES:
        if {one, other} <= keys:
            raise StateworldError(f"{quote(action)} goes both {one} and {other}. Write {STOP} for no move.")
    return Move("+".join(key for key in _KEYS if key in keys) or STOP)


def _read_switch(action: str) -> Switch:
    token, _, detail = map(str.strip, action.partition(":"))
    if token.lower() not in _SWITCHES:
        raise StateworldError(unknown("switch", token, _SWITCHES))
    return Switch(*_SWITCHES[token.lower()], detail)
