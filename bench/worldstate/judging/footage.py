"""Clips as any model may have saved them: in any common container, at any size and rate, and turned."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from stateworld.core import StateworldError, limits
from stateworld.core.rendering.video import add_h264_stream, check_length, upright_pixels

if TYPE_CHECKING:
    import av
    from av.container import InputContainer

    from stateworld.core.rendering.video import Pixels

SUFFIXES = (".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi")
# FFmpeg knows formats, such as playlists, that make it open other files and addresses.
_CONTAINERS = {"format_whitelist": "mov,matroska,avi"}
_BOUNDED = {"max_pixels": str(limits.PICTURE_PIXELS)}
TICK = Fraction(1, 90_000)
_USUAL_RATE = 24


class TimedFrame(Struct, frozen=True):
    """A frame, which is on the screen from `start` until `end`, in seconds from the first."""

    start: Fraction
    end: Fraction
    frame: av.VideoFrame

    def pixels(self) -> Pixels:
        """As a player shows it."""
        return upright_pixels(self.frame)


def timed_frames(path: Path) -> Iterator[TimedFrame]:
    """Every frame, of which there is at least one."""
    with _opened(path) as container:
        stream = container.streams.video[0]
        usual = 1 / Fraction(stream.guessed_rate or _USUAL_RATE)
        origin, last = None, None
        for frame in container.decode(stream):
            tick = frame.time_base or TICK
            origin = (frame.pts or 0) * tick if origin is None else origin
            start = (frame.pts or 0) * tick - origin
            if last is not None and start <= last.start:  # Some files have no times, or have them in decoding order.
                start = last.start + usual
            check_length(path, float(start))
            yield (last := TimedFrame(start, start + (frame.duration * tick or usual), frame))
    if last is None:
        raise StateworldError(f"{path.name} has no frames")


def save_as_mp4(source: Path, out: Path) -> None:
    """With no change to a pixel: the file is copied, or else its video stream, or else it is encoded without loss."""
    import av

    with _opened(source) as container:
        if "mp4" in container.format.name:
            shutil.copyfile(source, out)
            return
        try:
            with av.open(str(out), "w", "mp4") as copy:
                stream = copy.add_stream_from_template(container.streams.video[0], opaque=True)
                for packet in (packet for packet in container.demux(video=0) if packet.size):
                    packet.stream = stream
                    copy.mux(packet)
        except (av.FFmpegError, ValueError):
            write_clip(((one.start, one.end, one.pixels()) for one in timed_frames(source)), out, is_exact=True)


def write_clip(frames: Iterable[tuple[Fraction, Fraction, Pixels]], out: Path, *, is_exact: bool) -> None:
    """Each frame has its start and end. An exact clip decodes to the very same pixels, but fewer players open it."""
    import av

    with av.open(str(out), "w", "mp4") as container:
        stream: Any = None
        for start, end, pixels in frames:
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            if stream is None:
                if is_exact:
                    stream = container.add_stream("libx264rgb", _USUAL_RATE, _x264(0))
                    codec = stream.codec_context
                    codec.width, codec.height, codec.pix_fmt = frame.width, frame.height, "rgb24"
                else:
                    size = (frame.width + frame.width % 2, frame.height + frame.height % 2)
                    stream = add_h264_stream(container, size, _USUAL_RATE, _x264(18))
                stream.codec_context.time_base = TICK
            frame.pts, frame.time_base = round(start / TICK), TICK
            for packet in stream.encode(frame):
                packet.duration = round((end - start) / TICK)
                container.mux(packet)


def _x264(quantiser: int) -> dict[str, str]:
    """With no latency, each frame comes straight out as one packet."""
    return {"preset": "ultrafast", "tune": "zerolatency", "qp": str(quantiser), "threads": "1"}


@contextmanager
def _opened(path: Path) -> Iterator[InputContainer]:
    import av

    file = str(path.absolute())
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        with av.open(file, "r", options=_BOUNDED, container_options=_CONTAINERS, **lenient) as container:
            if not container.streams.video:
                raise StateworldError(f"{path.name} holds no video")
            if (decoder := container.streams.video[0].codec_context) is not None:
                decoder.options = dict(_BOUNDED)
            yield container
    except (av.FFmpegError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise StateworldError(f"{path.name} cannot be read as MP4, MOV, WebM, MKV or AVI: {reason}") from error
