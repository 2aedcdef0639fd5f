import numpy as np
import pytest
from PIL import Image, ImageCms

from stateworld.core import StateworldError
from stateworld.core.pictures import read_picture

SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.mark.parametrize(
    ("name", "picture", "saving", "expected"),
    [
        ("plain.png", Image.new("RGB", (4, 2), (200, 40, 10)), {}, (200, 40, 10)),
        ("tagged.png", Image.new("RGB", (4, 2), (200, 40, 10)), {"icc_profile": SRGB}, (200, 40, 10)),
        ("bad tag.png", Image.new("RGB", (4, 2), (200, 40, 10)), {"icc_profile": b"junk"}, (200, 40, 10)),
        ("clear é.png", Image.new("RGBA", (4, 2), (0, 0, 0, 0)), {}, (255, 255, 255)),
        ("half.png", Image.new("LA", (4, 2), (0, 128)), {}, (127, 127, 127)),
        ("deep.png", Image.fromarray(np.full((2, 4), 32896, np.uint16)), {}, (128, 128, 128)),
        ("palette.gif", Image.new("RGB", (4, 2), (200, 40, 10)).quantize(), {}, (200, 40, 10)),
        ("cut out.png", Image.new("P", (4, 2), 0), {"transparency": 0}, (255, 255, 255)),
        ("灰.jpg", Image.new("L", (4, 2), 128), {}, (128, 128, 128)),
        ("print.jpg", Image.new("CMYK", (4, 2), (255, 0, 0, 0)), {}, (0, 255, 255)),
        ("print.tiff", Image.new("CMYK", (4, 2), (255, 0, 0, 0)), {}, (0, 255, 255)),
    ],
)
def test_any_kind_of_picture_becomes_srgb(tmp_path, name, picture, saving, expected):
    picture.save(tmp_path / name, **saving)
    read = read_picture(tmp_path / name)
    assert (read.mode, read.size, read.getpixel((1, 1))) == ("RGB", (4, 2), expected)


def test_a_photo_taken_on_its_side_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (40, 20)).save(tmp_path / "photo.jpg", exif=exif)
    assert read_picture(tmp_path / "photo.jpg").size == (20, 40)


def test_what_is_wrong_is_named(tmp_path):
    Image.effect_noise((64, 64), 50).save(tmp_path / "whole.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:200])
    (tmp_path / "words.png").write_text("hello")
    Image.new("1", (8000, 7000)).save(tmp_path / "huge.png")
    causes = {"cut": "truncated", "words": "Save it as PNG", "huge": "50 megapixels", "absent": "No such file"}
    for name, cause in causes.items():
        with pytest.raises(StateworldError, match=f"{name}.png.*{cause}"):
            read_picture(tmp_path / f"{name}.png")
