"""Writing and reading H.264 clips. PyAV is imported on first use, to keep commands quick to start."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, cast

from stateworld.core import limits
from stateworld.core.errors import RenderError
from stateworld.core.files import plain_file_size
from stateworld.core.rendering.abilities import Size
from stateworld.core.rendering.protocols import Clip, Sound

if TYPE_CHECKING:
    import av
    import numpy as np
    from av.container import InputContainer, OutputContainer
    from numpy.typing import NDArray

    Pixels = NDArray[np.uint8]

# With no look-ahead, a frame's bytes depend on no later frame: clips that open alike decode to the same first frame.
_X264 = {"preset": "superfast", "tune": "zerolatency", "qp": "20"}
_AAC = {"aac_coder": "fast"}
_PADDING_PIXELS = 1_000_000
"""Decoders count a frame with its sides rounded up."""
_BT601 = 6
_LIMITED_RANGE = 1


class ClipWriter:
    """Encodes RGB frames as an MP4, inside a `with` block. The file appears whole, or not at all.

    Any `sound` is cut, or padded with silence, to the length of the picture.
    """

    def __init__(self, path: Path, size: Size, fps: int, sound: Sound | None = None) -> None:
        import av

        if size[0] % 2 or size[1] % 2:
            raise RenderError(f"a clip cannot be {size[0]}x{size[1]}: H.264 needs an even width and height")
        self._path = path
        self._partial = path.with_name(f"{path.name}.part")
        self._partial.unlink(missing_ok=True)
        self._last: Pixels | None = None
        self._container = av.open(str(self._partial.absolute()), "w", "mp4", options={"movflags": "+faststart"})
        self._stream = add_h264_stream(self._container, size, fps, _X264)
        self._fps, self._frames = fps, 0
        self._sound = (
            None if sound is None else (sound, self._container.add_stream("aac", sound.rate, _AAC, layout="stereo"))
        )

    def add(self, pixels: Pixels) -> None:
        """Appends a frame of shape (height, width, 3), or a grey one of shape (height, width)."""
        import av

        frame = av.VideoFrame.from_ndarray(pixels, format="rgb24") if pixels.ndim == 3 else _grey_frame(pixels)
        self._container.mux(self._stream.encode(frame))
        self._last = pixels
        self._frames += 1

    def clip(self) -> Clip:
        """Saves the last frame, losslessly, beside the MP4, and returns both. Call it after the `with` block."""
        if self._last is None:
            raise RenderError(f"no frames were added to {self._path}")
        return Clip(self._path, save_picture(self._last, self._path.with_suffix(".png")))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: object, traceback: TracebackType | None) -> None:
        try:
            if kind is None and self._last is not None:
                self._container.mux(self._stream.encode(None))
                if self._sound is not None:
                    self._add_sound(*self._sound)
                self._container.close()
                self._partial.replace(self._path)
        finally:
            with suppress(Exception):
                self._container.close()
            self._partial.unlink(missing_ok=True)

    def _add_sound(self, sound: Sound, stream: av.AudioStream) -> None:
        import av
        import numpy as np

        samples = np.zeros((2, round(self._frames * sound.rate / self._fps)), np.float32)
        heard = np.nan_to_num(sound.samples[:2, : samples.shape[1]]).clip(-1, 1)
        samples[:, : heard.shape[1]] = heard
        frame = av.AudioFrame.from_ndarray(samples, format="fltp", layout="stereo")
        frame.sample_rate, frame.pts = sound.rate, 0
        self._container.mux(stream.encode(frame) + stream.encode(None))


def _grey_frame(pixels: Pixels) -> av.VideoFrame:
    """Made as the codec takes it, which is far quicker than converting from RGB."""
    import av
    import numpy as np

    height, width = pixels.shape
    planes = np.full((height * 3 // 2, width), 128, np.uint8)
    planes[:height] = (pixels.astype(np.uint16) * 219 + 16 * 255 + 127) // 255
    return av.VideoFrame.from_ndarray(planes, format="yuv420p")


def add_h264_stream(container: OutputContainer, size: Size, fps: int, options: dict[str, str]) -> av.VideoStream:
    stream = container.add_stream("libx264", rate=fps, options=options)
    stream.codec_context.width, stream.codec_context.height = size
    stream.codec_context.pix_fmt = "yuv420p"
    # The matrix that PyAV converts with. Untagged, players guess one from the picture's size, and colours shift.
    stream.codec_context.colorspace = _BT601
    stream.codec_context.color_range = _LIMITED_RANGE
    return stream


@contextmanager
def opened_clip(path: Path) -> Iterator[InputContainer]:
    """An MP4 to read. Whatever is wrong with it, now or inside the block, is a RenderError."""
    import av

    # Until version 19, PyAV refused a file whose tags are not UTF-8, unless told otherwise.
    lenient: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
    # A header can lie about the size, so the decoders are held to the limit too.
    bounded = {"max_pixels": str(limits.PICTURE_PIXELS + _PADDING_PIXELS)}
    try:
        plain_file_size(path)
    except OSError as error:
        raise RenderError(f"{path} cannot be read as an MP4: {error.strerror}") from None
    try:
        with av.open(str(path.absolute()), "r", format="mp4", options=bounded, **lenient) as container:
            for decoder in filter(None, (stream.codec_context for stream in container.streams.video)):
                if decoder.width * decoder.height > limits.PICTURE_PIXELS:
                    raise RenderError(f"{path} is larger than the limit of {limits.PICTURE_PIXELS // 10**6} megapixels")
                decoder.options = dict(bounded)
            yield container
    except av.FFmpegError as error:
        raise RenderError(f"{path} cannot be read as an MP4: {error.strerror}") from error
    except ValueError as error:  # PyAV's own complaints: a stream with no decoder, or sound that changes format.
        raise RenderError(f"{path} cannot be decoded: {error}") from error


def video_of(container: InputContainer, path: Path) -> av.VideoStream:
    """The stream to show, if the header says that it is within the limit."""
    import av

    if not container.streams.video:
        raise RenderError(f"{path} holds no video")
    check_length(path, (container.duration or 0) / av.time_base)
    return container.streams.video[0]


def check_length(path: Path, seconds: float) -> None:
    if seconds > limits.CLIP_SECONDS:
        raise RenderError(f"{path} is longer than the limit of {limits.CLIP_SECONDS // 60} minutes")


def read_frames(path: Path) -> Iterator[tuple[float, Pixels]]:
    """Each frame of a clip as RGB, the right way up, with its time in seconds from the first."""
    with opened_clip(path) as container:
        start = None
        for frame in container.decode(video_of(container, path)):
            start = time_of(frame) if start is None else start
            check_length(path, time_of(frame) - start)
            yield time_of(frame) - start, upright_pixels(frame)


def time_of(frame: av.VideoFrame) -> float:
    """In seconds. A damaged clip's frame may have no timestamp."""
    return frame.time or 0.0


def to_pixels(frame: av.VideoFrame) -> Pixels:
    """A decoded frame as RGB. PyAV's default conversion darkens by about one level, which adds up along a run."""
    from av.video.reformatter import Interpolation

    accurate = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
    return cast("Pixels", frame.to_ndarray(format="rgb24", interpolation=accurate))


def upright_pixels(frame: av.VideoFrame) -> Pixels:
    """The same, turned as a player would show it: a phone stores an upright clip on its side."""
    import numpy as np

    return np.ascontiguousarray(np.rot90(to_pixels(frame), round(frame.rotation / 90)))


def save_picture(pixels: Pixels, path: Path) -> Path:
    """Writes RGB pixels as a PNG."""
    from PIL import Image

    Image.fromarray(pixels).save(path, "PNG", compress_level=1)
    return path
