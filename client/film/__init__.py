"""Films: clips joined or set side by side, with the HUD and captions. They are drawn by the window's own code."""

# Before pygame is imported, this silences its banner, which would otherwise land in `--json` output.
import stateworld.client.window  # noqa: F401

SIZE = (1280, 720)
FPS = 24
"""A film's, unless others are asked for."""
