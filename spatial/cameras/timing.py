"""The clause of a camera script that says when the action plays, such as `; action 0@8,1@44`."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from msgspec import Struct

from stateworld.core import StateworldError
from stateworld.core.errors import quote

_CLAUSE = re.compile(r";\s*action\b(?=.*@)", re.IGNORECASE)
_MARK = re.compile(r"\s*(\d{1,9}(?:\.\d*)?|\.\d+)\s*@\s*(\d{1,9})\s*", re.ASCII)


class Mark(Struct, frozen=True):
    """By this `frame` of the camera script, counted from 0, this `share` of the action has been played."""

    share: float
    frame: int


def split_timing(text: str) -> tuple[str, tuple[Mark, ...]]:
    """A camera program without its clause, and the clause's marks."""
    program, *clause = _CLAUSE.split(text, maxsplit=1)
    if not clause:
        return text, ()
    found = [_MARK.fullmatch(part) for part in clause[0].split(",")]
    marks = tuple(Mark(float(match[1]), int(match[2])) for match in found if match)
    in_order = all(a.frame < b.frame and a.share <= b.share for a, b in pairwise(marks))
    if len(marks) < len(found) or not in_order or marks[-1].share > 1:
        raise StateworldError(
            f"`action` needs marks in order, each a share from 0 to 1, @ and a frame, as in 0@8,1@44, "
            f"but was given {quote(clause[0].strip())}"
        )
    return program.strip(), marks


def with_timing(program: str, marks: Sequence[Mark]) -> str:
    spelt = ",".join(f"{np.format_float_positional(mark.share, trim='-')}@{mark.frame}" for mark in marks)
    return f"{program}; action {spelt}"


def share_at(marks: Sequence[Mark], frame: float) -> float:
    """The action runs evenly between marks, and stands still before the first and after the last."""
    return round(float(np.interp(round(frame, 9), [m.frame for m in marks], [m.share for m in marks])), 9)


def frame_of(marks: Sequence[Mark], share: float) -> float | None:
    """When the action reaches a share of itself, if it ever does."""
    spans = ((a, b) for a, b in pairwise(marks) if a.share <= share < b.share)
    return next((a.frame + (b.frame - a.frame) * (share - a.share) / (b.share - a.share) for a, b in spans), None)
