import json

import pytest
from PIL import Image

_TYPES = {"go": "navigation", "do": "subject_action", "edit": "event_edit", "see": "perspective_switch"}


@pytest.fixture
def data(tmp_path):
    return tmp_path / "数据 é" / "data"


@pytest.fixture
def add_case(data):
    """Writes a case in WBench's format. A turn is written as "go W+left", and `mask` is a box in a 192x108 picture."""

    def add_case(id_, *turns, view="third_person", mask=None, encoding="utf-8", **settings):
        for folder in ("cases", "images", "masks"):
            (data / folder).mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (192, 108), "teal").save(data / "images/first.jpg")
        usual = {
            "perspective": view,
            "initial_image": "images/first.jpg",
            "subject": {"type": "human", "desc": "a miller"},
        }
        if mask:
            (picture := Image.new("L", (192, 108))).paste(255, mask)
            picture.save(data / f"masks/{id_}.png")
            usual["subject_mask"] = f"masks/{id_}.png"
        case = {
            "id": id_,
            "environment_prompt": "A windy quay at dawn.",
            "character_prompt": "A miller in a green apron. He is tired.",
            "settings": usual | settings,
            "interactions": [
                {"type": _TYPES.get(turn.split()[0], "?"), "action": turn.partition(" ")[2]} for turn in turns
            ],
            "scene_adherence": {"visible_part": "GRADED"},
            "subject_adherence": {"action_part": "GRADED"},
            "metric_list": ["GRADED"],
        }
        file = data / f"cases/case_{len([*data.glob('cases/*')])}_scratch.json"
        file.write_text(json.dumps(case, ensure_ascii=False), encoding=encoding)
        return file

    return add_case
