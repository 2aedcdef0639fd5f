import sys
from subprocess import CompletedProcess

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import ExifTags, Image

from stateworld.client.commands.main import main


@pytest.fixture
def stateworld(monkeypatch):
    """Runs the command's entry point in this process, which is far quicker than `support.stateworld`."""

    def stateworld(*arguments, input=None):
        monkeypatch.setattr(sys, "argv", ["stateworld", *map(str, arguments)])
        with CliRunner().isolation(input) as (output, errors, _):
            with pytest.raises(SystemExit) as stop:
                main()
            sys.stdout.flush()
            printed = output.getvalue().decode(), errors.getvalue().decode()
        return CompletedProcess(sys.argv, int(stop.value.code or 0), *printed)

    return stateworld


@pytest.fixture(params=["RGBA", "CMYK", "grey", "16-bit", "rotated"])
def saved_picture(request, tmp_path):
    """A file that a viewer shows at 400x240: dark grey on the left, and white or clear on the right."""
    levels = np.full((240, 400), 255, np.uint8)
    levels[:, :200] = 64
    grey, exif = Image.fromarray(levels), Image.Exif()
    picture, suffix = {
        "RGBA": (Image.fromarray(np.dstack([np.full_like(levels, 64)] * 3 + [(levels == 64) * np.uint8(255)])), "png"),
        "CMYK": (grey.convert("CMYK"), "jpg"),
        "grey": (grey, "JPG"),
        "16-bit": (Image.fromarray(levels.astype(np.uint16) * 257), "png"),
        "rotated": (grey.convert("RGB").transpose(Image.Transpose.ROTATE_90), "jpeg"),
    }[request.param]
    exif[ExifTags.Base.Orientation] = 6 if request.param == "rotated" else 1
    picture.save(path := tmp_path / f"我的 照片.{suffix}", exif=exif)
    return path
