"""Checking that a downloaded clip is whole, and how it differs from what was asked for."""

from pathlib import Path

from av.container import InputContainer
from msgspec import Struct

from stateworld.core import Abilities, RenderError, RenderRequest
from stateworld.core.rendering.abilities import Size
from stateworld.core.rendering.video import opened_clip, video_of
from stateworld.render_backends.served.server import ServerFault


class Delivery(Struct, frozen=True):
    """What a clip turned out to be."""

    size: Size
    frames: int
    fps: float
    has_sound: bool


def inspect_clip(path: Path) -> Delivery:
    """Decodes all of it. Whatever is wrong is a ServerFault, since another download may cure it."""
    try:
        with opened_clip(path) as container:
            return _decode(container, path)
    except RenderError as error:
        raise ServerFault(str(error).replace(str(path), "the download")) from None


def differences(delivery: Delivery, request: RenderRequest, abilities: Abilities) -> list[str]:
    notes = []
    if delivery.size != request.size:
        notes.append("The server chose another size: {}x{}, not {}x{}.".format(*delivery.size, *request.size))
    if request.frames not in (None, delivery.frames):
        notes.append(f"The server chose another length: {delivery.frames} frames, not {request.frames}.")
    if round(delivery.fps) != abilities.fps:
        notes.append(f"The server chose another rate: {delivery.fps:.4g} frames a second, not {abilities.fps}.")
    if abilities.sound and not delivery.has_sound:
        notes.append("The server made the clip without sound.")
    return notes


def _decode(container: InputContainer, path: Path) -> Delivery:
    stream = video_of(container, path)
    if (decoder := stream.codec_context) is None:
        raise RenderError("the download's video is in a codec that cannot be read")
    size = (decoder.width, decoder.height)
    decoder.options = {**decoder.options, "err_detect": "explode"}  # By default FFmpeg paints over damage.
    # The header of uncompressed sound counts its samples, and not its packets.
    sounds = [each for each in container.streams.audio if each.codec_context and not str(each.name).startswith("pcm")]
    missing = {each.index: each.frames for each in (stream, *sounds)}
    frames = 0
    for packet in container.demux(stream, *sounds):
        if packet.size > 0 and not packet.is_corrupt:
            missing[packet.stream_index] -= 1
        for frame in stream.decode(packet) if packet.stream is stream else ():
            if frame.is_corrupt:
                raise RenderError("the download is damaged")
            frames += 1
    if not frames or max(missing.values()) > 0:
        raise RenderError("the download is cut short")
    return Delivery(size, frames, float(stream.average_rate or 0), bool(container.streams.audio))
