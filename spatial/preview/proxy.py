"""The `clay` SpatialProxy: a grey clip of the event and its outcome, with a depth clip and the camera's poses."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from stateworld.core import ClipWriter, Preview, Progress, RenderRequest, Report
from stateworld.spatial.gl.grey import GreyCanvas
from stateworld.spatial.preview.frames import PreviewFrame, entity_ids, preview_frames
from stateworld.spatial.preview.sidecars import (
    POSE_SUFFIXES,
    ArrayWriter,
    Track,
    all_or_none,
    beside,
    unfinished,
    write_json,
    write_poses,
)
from stateworld.spatial.preview.stand_ins import stand_ins
from stateworld.spatial.shooting import shoot

_FARTHEST_HALF_FLOAT = float(np.finfo(np.float16).max)


class ClayProxy:
    """Needs a current GL context. With `sidecars` it also writes the poses; with `passes`, exact depth and ids."""

    def __init__(self, *, antialias: bool = False, sidecars: bool = False, passes: bool = False) -> None:
        self._antialias, self._sidecars, self._passes = antialias, sidecars, passes
        self._canvas: GreyCanvas | None = None

    def preview(self, request: RenderRequest, report: Report) -> Preview:
        """One that fails or is cancelled leaves an older one as it was."""
        with all_or_none(self.files_of(request.out)):
            return self._draw(request, report)

    def files_of(self, out: Path) -> list[Path]:
        """All that a preview at `out` consists of."""
        suffixes = [
            "",
            ".depth.mp4",
            *POSE_SUFFIXES * self._sidecars,
            *(".depth.npz", ".ids.npz", ".ids.json") * self._passes,
        ]
        return [beside(out, suffix) for suffix in suffixes]

    def _draw(self, request: RenderRequest, report: Report) -> Preview:
        out, (width, height), depth_clip = request.out, request.size, beside(request.out, ".depth.mp4")
        shooting, ids = shoot(request, steady=True), entity_ids(request.script)
        poses, intrinsics = [], []
        with ExitStack() as files:
            grey, nearness = (
                files.enter_context(ClipWriter(unfinished(path), request.size, request.fps))
                for path in (out, depth_clip)
            )
            arrays = [
                files.enter_context(
                    ArrayWriter(beside(out, f".{name}.npz"), name, (shooting.frames, height, width), kind)
                )
                for name, kind in (("depth", np.float16), ("ids", np.uint16))
                if self._passes
            ]

            def write(frame: PreviewFrame) -> None:
                grey.add(frame.grey)
                nearness.add(frame.nearness)
                if frame.passes is not None:
                    arrays[0].add(frame.passes.depth.clip(max=_FARTHEST_HALF_FLOAT))
                    arrays[1].add(frame.passes.ids)

            # One frame is written while the next is drawn.
            writer = files.enter_context(ThreadPoolExecutor(1))
            writing = writer.submit(lambda: None)
            for frame in preview_frames(self._canvas_of(request.size), shooting, ids if self._passes else None):
                poses.append(frame.pose)
                intrinsics.append(frame.camera.intrinsics(request.size))
                report(Progress(len(poses), shooting.frames, doing="drawing the preview"))
                writing.result()
                writing = writer.submit(write, frame)
            writing.result()
        if self._sidecars:
            write_poses(out, Track(request.script.camera, shooting.words, request.size, request.fps, poses, intrinsics))
        if self._passes:
            write_json(beside(out, ".ids.json"), ids)
        rows = tuple(tuple(map(tuple, pose.tolist())) for pose in poses)
        return Preview(out, rows, shooting.words, stand_ins(shooting, width / height), depth_clip)

    def _canvas_of(self, size: tuple[int, int]) -> GreyCanvas:
        if self._canvas is None or self._canvas.size != size:
            old, self._canvas = self._canvas, GreyCanvas(size, self._antialias)
            if old is not None:
                old.delete()
        return self._canvas
