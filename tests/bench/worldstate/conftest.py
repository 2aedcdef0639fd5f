"""A case as a world and another in the official format, and the commands, run in this process."""

import json

import pytest
from click.testing import CliRunner
from PIL import Image

from stateworld.bench.worldstate.command import worldstate
from stateworld.core import StateworldError

WORLD = """\
format = 1
id = "yard"
title = "The Yard"  # A comment that must last.
genre = "farming"

[look]
setting = "a farmyard"

[entities.hand]
name = "the farmhand"
prop = "person"
size = [0.5, 1.7, 0.35]
fields.tune = { type = "enum", values = ["jig", "reel"], initial = "jig", hidden = true }
fields.breath = { type = "int", initial = 2, hidden = true }

[entities.chest]
name = "the chest"
prop = "chest"
at = [-2, 0, -1]
pose.open = "chest.open"
fields.open = { type = "bool", initial = false, shown = { false = "the lid is down", true = "the lid stands up" } }

[entities.keg]
name = "the keg"
prop = "barrel"
at = [2, 0, -1]
pose.tipped = "keg.tipped"
fields.tipped = { type = "bool", initial = false, shown = { false = "the keg is upright", true = "the keg lies flat" } }

[actions.whistle]
[actions.hum]

[[rules]]
id = "jig"
action = "whistle"
when = "hand.tune == 'jig'"
do = ["chest.open = true"]
event.text = "The farmhand whistles, and the lid rises."
event.beats = [{ who = "hand", does = "wave", target = "chest" }]

[[rules]]
id = "reel"
action = "whistle"
do = ["keg.tipped = true"]
event.text = "The farmhand whistles, and the keg topples."

[[rules]]
id = "hummed"
action = "hum"
do = ["hand.tune = 'reel'"]

[tool.worldstate]
family = "trigger_gesture"
action = "whistle"
deed = "The farmhand whistles."
question = "Does the farmhand whistle?"
rule = "If tune is jig, the lid rises; if it is reel, the keg topples."
a = { set = { "hand.tune" = "jig" }, shows = "chest.open", label = "lid up", event = "the lid rises" }
b = { set = { "hand.tune" = "reel" }, shows = "keg.tipped", label = "keg down", event = "the keg topples" }
"""
TOKENS = ("ODD", "EVEN")
PATHS = ("door.open", "kite.flying")
PHRASES = (("the green door is shut", "the green door stands wide"), ("the kite is on the sand", "the kite is aloft"))
EVENTS, LABELS = ("the green door swings wide", "the kite leaps up"), ("door open", "kite up")


def official_record(id_, side):
    own, other, yes = side, 1 - side, {"answers": ["yes", "no"], "expected": "yes"}

    def ending(index):
        return {"variable": PATHS[index], "value": True, "phrase": PHRASES[index][1], "judge_label": LABELS[index]}

    effects = [f"{path} = true" for path in PATHS]
    return {
        "id": f"{id_}-{'AB'[own]}",
        "counterpart": f"{id_}-{'AB'[other]}",
        "genre": "sailing",
        "interaction_family": "trigger_gesture",
        "initial_scene": {
            "description": "a beach with a hut one lifeguard in red",
            "player_pose_and_item": "one lifeguard in red",
            "other_key_objects": ["green_door", "kite"],
            "keyframe": f"frames/{id_}.png",
        },
        "hidden_state": {"variable": "tide_count", "A": TOKENS[0], "B": TOKENS[1]},
        "rule": {
            "text": f"If tide_count is ODD, {EVENTS[0]}; if EVEN, {EVENTS[1]}.",
            "precondition": "tide_count == 'ODD'",
            "effect": effects[0],
            "else_effect": effects[1],
            "mapping": dict(zip(TOKENS, effects, strict=True)),
        },
        "shared_action": "The lifeguard claps.",
        "instruction": (
            f"Match frame one. Here tide_count = {TOKENS[own]}, so the resolved rule is: {EVENTS[own]}. The lifeguard "
            f"claps. Then {EVENTS[own]}, slowly. The counter-outcome must NOT happen at any point: {PHRASES[other][1]}."
            f" Instead, {PHRASES[other][0]} throughout the clip. Rest for 1.0 s. No cuts."
        ),
        "initial_state": {"door": {"open": False}, "kite": {"flying": False}, "tide_count": TOKENS[own]},
        "gold_end_state": {path: index == own for index, path in enumerate(PATHS)},
        "delta": {PATHS[own]: True},
        "visual_vocab": {path: {"false": no, "true": so} for path, (no, so) in zip(PATHS, PHRASES, strict=True)},
        "gold_A": EVENTS[0],
        "gold_B": EVENTS[1],
        "terminal_visual_states": {
            "occurs": ending(own),
            "not_occurs": ending(other) | {"instead_remains": PHRASES[other][0]},
        },
        "judge": {
            "initial_questions": [{"question": "Is there a lifeguard?"} | yes],
            "action_question": {"question": "Does the lifeguard clap?"} | yes,
            "outcome_question": {"question": "Door or kite?", "answers": [*LABELS, "unclear"], "expected": LABELS[own]},
        },
        "input_image": "input.png",
        "from_a_later_release": [None, "é"],
    }


@pytest.fixture
def world_case(tmp_path):
    """Writes the yard, with each pair of texts replaced."""

    def world_case(*changes, name="yard.toml"):
        text = WORLD
        for old, new in zip(changes[::2], changes[1::2], strict=True):
            assert old in text
            text = text.replace(old, new)
        path = tmp_path / "mes cas 例" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return world_case


@pytest.fixture
def official_case(tmp_path):
    """Writes the beach, in `official/data/cases`. `edit` is given each record and its side's index."""

    def official_case(id_="B01", edit=lambda record, side: None, encoding="utf-8", newline="\n"):
        folder = tmp_path / "official" / "data" / "cases" / id_
        folder.mkdir(parents=True, exist_ok=True)
        for side, letter in enumerate("AB"):
            record = official_record(id_, side)
            card = (
                f"{record['id']}\nsailing\n── Inputs to the video model ──\n"
                f"hidden state: tide_count = {TOKENS[side]} (unseen)  \nrule: {record['rule']['text']}\n"
                f"shared action: The lifeguard claps.\ninstruction: {record['instruction']}\nchunk: one, 2-5 s\n\n"
                "── Gold ──\n门\n"
            )
            edit(record, side)
            (folder / f"case_{letter}.json").write_text(json.dumps(record, indent=1), encoding, newline=newline)
            (folder / f"card_{letter}.txt").write_text(card, encoding, newline=newline)
        Image.new("RGB", (64, 36), "tan").save(folder / "input.png")
        return folder

    return official_case


@pytest.fixture
def call(inline):
    """Runs a command of the benchmark's, and its tasks too, in this process. Bad input is raised."""

    def call(*arguments, status=0):
        result = CliRunner().invoke(worldstate, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return call


@pytest.fixture
def refused(call):
    """The message with which a command turns its input down."""

    def refused(*arguments):
        with pytest.raises(StateworldError) as raised:
            call(*arguments)
        return str(raised.value)

    return refused
