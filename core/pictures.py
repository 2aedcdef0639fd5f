"""Reading pictures, however they were saved. Pillow is imported on first use, to keep commands quick to start."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from stateworld.core import limits
from stateworld.core.errors import StateworldError
from stateworld.core.files import plain_file_size

if TYPE_CHECKING:
    from PIL.Image import Image

# Pillow knows formats, such as EPS, that it opens by running another program.
_FORMATS = ("PNG", "JPEG", "WEBP", "AVIF", "TIFF", "BMP", "GIF")
_ORIENTATION = 0x0112
_SIDEWAYS = (5, 6, 7, 8)


def read_picture(path: Path) -> Image:
    """A picture in 8-bit sRGB, the right way up, with white behind whatever was transparent."""
    import numpy as np
    from PIL import Image, ImageOps

    with opened_picture(path) as picture:
        ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode.startswith(("I", "F")):  # Pillow's own conversion clips these, where it should scale.
            white = 1 if picture.mode == "F" else 65535
            levels = np.nan_to_num(np.asarray(picture, np.float32)) * (255 / white)
            picture = Image.fromarray(levels.round().clip(0, 255).astype(np.uint8))
        colours = _in_srgb(picture)
        if not picture.has_transparency_data:
            return colours
        opacity = picture.convert("RGBA").getchannel("A")
        return Image.composite(colours, Image.new("RGB", picture.size, "white"), opacity)


def picture_size(path: Path) -> tuple[int, int]:
    """The width and height that `read_picture` would give, from the file's header alone."""
    with opened_picture(path) as picture:
        is_sideways = "exif" in picture.info and picture.getexif().get(_ORIENTATION) in _SIDEWAYS
        return (picture.height, picture.width) if is_sideways else picture.size


def png_bytes(picture: Image) -> bytes:
    """The pixels alone: a world is for sharing, and a photograph's EXIF may say where it was taken."""
    encoded = io.BytesIO()
    picture.save(encoded, "PNG", exif=b"", icc_profile=None, compress_level=3)
    return encoded.getvalue()


@contextmanager
def opened_picture(path: Path) -> Iterator[Image]:
    """A picture that is not decoded yet. Whatever is wrong with it, now or inside the block, is a StateworldError."""
    from PIL import Image, UnidentifiedImageError

    too_large = StateworldError(f"{path} is larger than the limit of {limits.PICTURE_PIXELS // 10**6} megapixels")
    Image.init()
    formats = [name for name in _FORMATS if name in Image.OPEN]
    try:
        if plain_file_size(path) > limits.PICTURE_BYTES:
            raise StateworldError(f"{path} is larger than the limit of {limits.PICTURE_BYTES >> 20} MB for a picture")
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=formats) as picture:
            if picture.width * picture.height > limits.PICTURE_PIXELS:
                raise too_large
            yield picture
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise StateworldError(f"{path} cannot be read as a picture. Save it as PNG, JPEG or WebP.") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        reason = getattr(error, "strerror", None) or error
        raise StateworldError(f"{path} cannot be read as a picture: {reason}") from None


def _in_srgb(picture: Image) -> Image:
    from PIL import ImageCms

    if profile := picture.info.get("icc_profile"):
        plain = picture if picture.mode in ("CMYK", "L") else picture.convert("RGB")
        with suppress(ImageCms.PyCMSError, OSError):
            source, srgb = ImageCms.ImageCmsProfile(io.BytesIO(profile)), ImageCms.createProfile("sRGB")
            if converted := ImageCms.profileToProfile(plain, source, srgb, outputMode="RGB"):
                converted.info.clear()
                return converted
    return picture.convert("RGB")
