"""WBench's four reference modes, and what is left of each on a given backend."""

from typing import Literal

from msgspec import Struct

from stateworld.core import Abilities
from stateworld.core.settings import NONE, Settings

Mode = Literal["off", "first_frame", "control", "control_official"]


class Guidance(Struct, frozen=True):
    """Whether a turn's first frame is a reference too, a move gets a preview, and its prompt is the bare sentence."""

    has_reference: bool
    has_previews: bool
    is_bare: bool
    notes: tuple[str, ...]


def guidance_for(mode: Mode, abilities: Abilities, settings: Settings) -> Guidance:
    backend, wants_previews = settings.backend, mode in ("control", "control_official")
    has_reference = mode != "off" and abilities.references > 0
    has_previews = wants_previews and abilities.preview and settings.proxy != NONE
    notes = []
    if abilities.anchor == "no":
        notes.append(f"{backend} cannot start on a picture, so it sees neither the case's nor the last turn's.")
    if mode != "off" and not has_reference:
        notes.append(f"{backend} takes no reference pictures, so `{mode}` sends none.")
    if wants_previews and not has_previews:
        cause = "The `proxy` setting is none" if abilities.preview else f"{backend} takes no preview"
        notes.append(f"{cause}, so `{mode}` sends none, and a model has each move in words alone.")
    if mode in ("first_frame", "control") and not (has_reference or has_previews):
        notes.append(f"So this run is the same as `--ref off`, and says nothing of `{mode}`.")
    if mode == "control_official":
        notes.append("A move's bare sentence is the case's own `prompt`, or else is in our words and not WBench's.")
    return Guidance(has_reference, has_previews, mode == "control_official", tuple(notes))
