"""Saving a lifted world in a folder of its own. No file that is there already is ever replaced."""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from stateworld.core.new_folder import require_unused, save
from stateworld.core.pictures import png_bytes
from stateworld.spatial.lift.layout import Layout
from stateworld.spatial.lift.overlay import draw_overlay
from stateworld.spatial.lift.sightings import Sighting
from stateworld.spatial.lift.viewpoint import Known
from stateworld.spatial.lift.writing import boxes_text, world_text

WORLD, FRAME, OVERLAY, BOXES = "world.toml", "frame.png", "overlay.png", "boxes.toml"


def save_world(
    folder: Path,
    picture: Image.Image,
    layout: Layout,
    sightings: Sequence[Sighting],
    known: Known,
    *,
    title: str,
    setting: str = "",
) -> None:
    """Writes the picture, the overlay, the boxes and the world: all of them or none."""
    require_unused(folder)
    files = {
        FRAME: png_bytes(picture),
        OVERLAY: png_bytes(draw_overlay(picture, layout)),
        BOXES: boxes_text(sightings, known, f"stateworld lift {FRAME} --boxes {BOXES} --out corrected").encode(),
        WORLD: world_text(layout, title, FRAME, setting).encode(),
    }
    save(folder, files)
