"""Running a loaded model, with progress, and writing what it drew. This imports torch."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from stateworld.core import Clip, ClipWriter, Progress, RenderError, RenderRequest, Report
from stateworld.render_backends.local.memory import is_denoiser
from stateworld.render_backends.local.model import Drawing, Model


def draw(model: Model[Any], pipeline: Any, request: RenderRequest, prompt: str, report: Report) -> Drawing:
    # Noise from the CPU is the same on every device.
    generator = torch.Generator().manual_seed(request.seed)
    common = {"prompt": prompt, "num_frames": request.frames, "generator": generator, "output_type": "pt"}
    report(Progress(0, 1, doing="reading the prompt"))
    with _reporting(pipeline, report):
        return model.draw(pipeline, request, common)


def write_clip(drawing: Drawing, request: RenderRequest) -> Clip:
    frames, _, height, width = drawing.video.shape
    if (frames, (width, height)) != (request.frames, request.size):
        asked = f"{request.frames} of {request.size[0]}x{request.size[1]}"
        raise RenderError(f"the model drew {frames} frames of {width}x{height}, not {asked}. Check `model`.")
    with ClipWriter(request.out, request.size, request.fps, drawing.sound) as writer:
        # A frame at a time: a float32 copy of the whole clip can be more than a GPU has left.
        for frame in drawing.video:
            if frame.isnan().any():
                raise RenderError('the model\'s numbers overflowed. Set `dtype` to "bfloat16" or "float32".')
            writer.add((frame.float() * 255).round().to(torch.uint8).permute(1, 2, 0).contiguous().cpu().numpy())
    return writer.clip()


@contextmanager
def _reporting(pipeline: Any, report: Report) -> Iterator[None]:
    """Reports before each pass of a denoiser or the decoder, so that `report` can cancel by raising.

    H3 and HunyuanVideo have no step callback, and the others' interrupt flag returns a half-denoised clip.
    """
    scheduler = pipeline.scheduler

    def before_pass(*_: object) -> None:
        report(Progress(scheduler.step_index or 0, len(scheduler.timesteps)))

    def before_decoding(*_: object) -> None:
        report(Progress(len(scheduler.timesteps), len(scheduler.timesteps), doing="decoding"))

    with ExitStack() as hooks:
        for name, component in pipeline.components.items():
            if is_denoiser(name) and component is not None:
                hooks.enter_context(component.register_forward_pre_hook(before_pass))
        hooks.enter_context(pipeline.vae.decoder.register_forward_pre_hook(before_decoding))
        yield
