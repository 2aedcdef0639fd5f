"""D1: how well a camera did as it was asked, by WRBench's formulas. Poses are OpenCV's camera to world, (N, 4, 4)."""

import math
from typing import get_args

import numpy as np
from msgspec import Struct

from stateworld.bench.wrbench.rendering.natural25 import CameraType
from stateworld.spatial.transforms import Array

CAMERAS: tuple[str, ...] = get_args(CameraType)

_DEGREES_FOR_ONE_E = 45.0
_WEAK_DEGREES, _WEAK_SLIDE = 2.0, 1e-4
_STILL_DEGREES, _STILL_DISTANCE = 2.0, 0.05
_FULL_TURN_DEGREES = 30.0
_LOST_HOLD_DEGREES, _LOST_HOLD_DISTANCE = 5.0, 0.10


class Precision(Struct, frozen=True):
    """CamPrec. The `reward` is the score of a turn or a slide, unless a `flag` makes it 0."""

    score: float
    reward: float
    rotation_error: float
    translation_error: float
    flag: str = ""


class Alignment(Struct, frozen=True):
    """CamAlign. A slide has no score."""

    score: float | None
    status: str


def precision(camera: str, asked: Array, found: Array) -> Precision:
    """Both must have a pose for each frame. As in WRBench, a slide's size and a turn's drift cost nothing."""
    found = asked[0] @ from_first(found)
    rotation_error = float(degrees_between(asked, found).mean())
    wanted, went = asked[:, :3, 3] - asked[0, :3, 3], found[:, :3, 3] - found[0, :3, 3]
    scale = max((wanted * went).sum() / (went * went).sum(), 0.0) if (went * went).sum() > 1e-12 else 1.0
    translation_error = _rms(wanted - scale * went) / (_rms(wanted) + 1e-8)
    reward = math.exp(-rotation_error / _DEGREES_FOR_ONE_E - translation_error)
    if camera == "static":
        degrees, distance = _furthest(found)
        flag = "" if degrees <= _STILL_DEGREES and distance <= _STILL_DISTANCE else "static_motion_detected"
    elif camera.startswith("yaw"):
        flag = _fault("yaw", peak(yaws(asked)), peak(yaws(found)), _WEAK_DEGREES)
    else:
        flag = _fault("pan", peak(wanted[:, 0]), peak(went[:, 0]), _WEAK_SLIDE)
    score = 0.0 if flag else 1.0 if camera == "static" else reward
    return Precision(score, reward, rotation_error, translation_error, flag)


def alignment(camera: str, found: Array) -> Alignment:
    """It needs no requested poses, and does not ask whether the camera came back."""
    if camera == "static":
        degrees, distance = _furthest(found)
        score = max(0.0, 1 - max(degrees / _LOST_HOLD_DEGREES, distance / _LOST_HOLD_DISTANCE))
        return Alignment(score, "ok" if score == 1 else "motion_detected")
    if not camera.startswith("yaw"):
        return Alignment(None, "unsupported_intent")
    turn = peak(yaws(found))
    if abs(turn) < _WEAK_DEGREES:
        return Alignment(0.0, "weak_motion")
    if (turn > 0) != (camera == "yaw_RL"):
        return Alignment(0.0, "direction_mismatch")
    return Alignment(min(1.0, (abs(turn) - _WEAK_DEGREES) / (_FULL_TURN_DEGREES - _WEAK_DEGREES)), "ok")


def from_first(poses: Array) -> Array:
    return np.asarray(np.linalg.inv(poses[0]) @ poses)


def degrees_between(some: Array, others: Array) -> Array:
    trace = (some[..., :3, :3] * others[..., :3, :3]).sum(axis=(-2, -1))
    return np.asarray(np.degrees(np.arccos(np.clip((trace - 1) / 2, -1, 1))))


def yaws(poses: Array) -> Array:
    """Degrees to the right of the first frame."""
    relative = from_first(poses)
    return np.asarray(np.degrees(np.arctan2(relative[:, 0, 2], relative[:, 0, 0])))


def peak(values: Array) -> float:
    """The value furthest from 0, with its sign."""
    return float(values[np.abs(values).argmax()])


def _fault(kind: str, wanted: float, went: float, least: float) -> str:
    if min(abs(wanted), abs(went)) < least:
        return f"weak_{kind}_motion"
    return "" if min(wanted, went) > least or max(wanted, went) < -least else f"{kind}_direction_mismatch"


def _furthest(poses: Array) -> tuple[float, float]:
    """The largest turn from the first frame, and the largest distance."""
    relative = from_first(poses)
    return float(degrees_between(relative, np.eye(4)).max()), float(np.linalg.norm(relative[:, :3, 3], axis=1).max())


def _rms(vectors: Array) -> float:
    return math.sqrt((vectors * vectors).sum(axis=1).mean())
