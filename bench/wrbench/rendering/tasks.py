"""The two tasks that make a clip: staging its event in clay, and having the backend draw it."""

import shutil
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from stateworld.bench.running.task import Desk, Task
from stateworld.bench.wrbench.manifest import VIDEOS, LookAway
from stateworld.bench.wrbench.rendering.pacing import paced
from stateworld.core import Abilities, Preview, RenderError, RenderRequest, StandIn, VisualScript
from stateworld.core.host import PluginHost
from stateworld.core.rendering.abilities import Size
from stateworld.core.rendering.fitting import fit
from stateworld.core.rendering.protocols import Pose
from stateworld.core.rendering.video import opened_clip
from stateworld.core.settings import CLAY

_ID_PASS_WIDTH = 208
_NO_WORDS = "The backend draws the scene itself and reads no prompt, so this is no video model's result."
_NOTHING_TO_DRAW = "The plain condition is a prompt alone, which this backend ignores: the clip measures nothing."


class Format(Struct, frozen=True):
    size: Size
    frames: int
    fps: int


class Guide(Struct, frozen=True):
    """A Preview whose files are named as they are in the run."""

    path: str
    depth: str | None
    poses: tuple[Pose, ...]
    camera: str
    stand_ins: tuple[StandIn, ...]


class Staged(Struct, frozen=True):
    """`camera` is the program with the event's timing."""

    camera: str
    look_away: LookAway
    guide: Guide | None


class Stage(Task[Staged], frozen=True):
    """Times the event, checks it in the id pass, and draws the preview if one is wanted."""

    needs = "clay"
    script: VisualScript
    format: Format
    frozen: bool
    wants_preview: bool
    clay_options: dict[str, Any]

    def perform(self, desk: Desk) -> Staged:
        desk.resident("gl", lambda: PluginHost.load().proxies.create(CLAY, self.clay_options))
        # These need OpenGL to be open.
        from stateworld.bench.wrbench.rendering.watching import watch
        from stateworld.spatial.gl.grey import GreyCanvas

        (width, height), frames, fps = self.format.size, self.format.frames, self.format.fps
        request = RenderRequest(self.script, desk.scratch / "unused", (width, height), frames=frames, fps=fps)
        camera = paced(request, frames, frozen=self.frozen)
        request = replace(request, script=replace(self.script, camera=camera))
        small = _ID_PASS_WIDTH, max(1, round(_ID_PASS_WIDTH * height / width))
        look_away = watch(desk.resident(small, lambda: GreyCanvas(small, antialias=False)), request)
        return Staged(camera, look_away, self._guide(desk, request) if self.wants_preview else None)

    def _guide(self, desk: Desk, request: RenderRequest) -> Guide:
        drawn = desk.preview(replace(request, out=desk.scratch / "preview.mp4"))
        path, depth = f"previews/{self.name}.mp4", f"previews/{self.name}.depth.mp4"
        shutil.copyfile(drawn.path, desk.out(path))
        if drawn.depth is not None:
            shutil.copyfile(drawn.depth, desk.out(depth))
        return Guide(path, depth if drawn.depth else None, drawn.poses, drawn.camera, drawn.stand_ins)


class Drawn(Struct, frozen=True):
    """As the video was delivered, which need not be as it was asked for."""

    size: Size
    frames: int
    fps: float
    notes: tuple[str, ...]


class Draw(Task[Drawn], frozen=True):
    """With `words`, they are the whole prompt."""

    needs = "backend"
    script: VisualScript
    format: Format
    seed: int
    anchor: Path | None
    preview: Preview | None = None
    words: str = ""

    def perform(self, desk: Desk) -> Drawn:
        size, frames, fps = self.format.size, self.format.frames, self.format.fps
        out = desk.scratch / "clip.mp4"
        asked = RenderRequest(self.script, out, size, self.seed, self.anchor, frames=frames, fps=fps)
        fitted = fit(replace(asked, preview=self.preview, words=self.words), desk.abilities)
        request, notes = fitted.request, list(fitted.notes)
        if is_free_running(desk.abilities):
            request, notes = replace(request, frames=frames, fps=fps), []
        if (prompt := desk.prompt(request)) is None:
            notes.append(_NOTHING_TO_DRAW if self.words else _NO_WORDS)
        else:
            desk.out(f"prompts/{self.name}.txt").write_text(prompt.text + "\n", "utf-8", "replace")
            notes += prompt.notes
        clip = desk.clip(request)
        return _measured(clip.path.replace(desk.out(video_file(self.name))), (*notes, *clip.notes))


def is_free_running(abilities: Abilities) -> bool:
    """Whether it draws the scene itself, at any length and rate."""
    return abilities.real_time and not abilities.lengths


def video_file(request_id: str) -> str:
    return f"{VIDEOS}/{request_id}.mp4"


def _measured(video: Path, notes: tuple[str, ...]) -> Drawn:
    """Frames are counted by decoding them, as a scorer will."""
    with opened_clip(video) as container:
        stream = container.streams.video[0]
        frames = sum(1 for _ in container.decode(stream))
        if not stream.average_rate:
            raise RenderError("the backend's clip has no frame rate")
        return Drawn((stream.width, stream.height), frames, float(stream.average_rate), notes)
