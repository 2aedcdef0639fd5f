import json

import pytest

from stateworld.bench.worldstate.cases.admission import admit
from stateworld.bench.worldstate.cases.loading import read_cases

HARD = 'family = "trigger_gesture"', 'family = "blocked_action"'
BLOCKED = 'do = ["keg.tipped = true"]', "do = []", 'shows = "keg.tipped"', 'shows = "chest.open"'


def problems_of(path):
    [settled] = read_cases(str(path))
    return admit(settled).problems


def test_fair_cases_pass(world_case, official_case):
    assert problems_of(world_case()) == problems_of(official_case()) == ()


@pytest.mark.parametrize(
    ("check", "key", "changes"),
    [
        ("V1", "b =", ('set = { "hand.tune" = "reel" }', 'before = "hum"')),
        ("V1", "a =", ("hand.tune == 'jig'", "hand.tune == 'jig' and hand.breath > 0")),
        ("V1", "a =", ('["chest.open = true"]', '["chest.open = true", "keg.tipped = true"]')),
        (
            "V2",
            "b =",
            ('["keg.tipped = true"]', '["chest.open = true"]', 'shows = "keg.tipped"', 'shows = "chest.open"'),
        ),
        ("V3", "a =", ('false = "the lid is down", ', "")),
        ("V3", "a =", ('["chest.open = true"]', '["chest.open = true", "hide(chest)"]')),
        ("V4", "b =", ('"hand.tune" = "reel"', '"hand.tune" = "jig"')),
        ("V5", "b =", BLOCKED),
        ("V6", "b =", ('shows = "keg.tipped"', 'shows = "chest.open"')),
        ("V7", "b =", ('label = "keg down"', 'label = "Lid up"')),
        ("V7", "a =", ('["chest.open = true"]', '["chest.open = true", "keg.tipped = true"]')),
        ("V8", "deed", ('whistles."\nq', 'whistles. Loudly."\nq')),
        ("V8", "deed", ('whistles."\nq', 'whistles at the closing lid."\nq')),
        ("V8", "deed", ('whistles."\nq', 'whistles Jigs."\nq')),
        ("V9", "b =", ("a farmyard", "a farmyard with a reel")),
        ("V9", "a =", ('event = "the lid rises"', 'event = "the lid rises with no reel"')),
        ("V10", "initial_q", ("family =", 'initial_questions = ["What is there?"]\nfamily =')),
        ("opening", "b =", ('initial = "jig", hidden = true', 'initial = "jig", shown = { jig = "j", reel = "r" }')),
        ("leak", "a =", ("whistles, and the lid", "whistles a jig, and the lid")),
        ("leak", "a =", ("whistles, and the lid", "whistles by hand.tune, and the lid")),
        ("leak", "a =", ("and the lid rises.", "and the lid rises. Never: the keg lies flat.")),
        ("headless", "b =", ('event = "the keg topples"', 'event = "it goes over"')),
    ],
)
def test_each_check_can_fail_and_gives_the_line(world_case, check, key, changes):
    path = world_case(*changes)
    lines = path.read_text(encoding="utf-8").split("\n")
    assert any(one.check == check and lines[one.line - 1].startswith(key) for one in problems_of(path))


def test_prompt_ok_excuses_a_token(world_case):
    assert not problems_of(world_case("a farmyard", "a yard with a reel", "family =", 'prompt_ok = ["REEL"]\nfamily ='))


@pytest.mark.parametrize(
    ("check", "words", "path", "value"),
    [
        ("loader", "its folder and its side", "id", "B02-A"),
        ("loader", "no initial question", "judge/initial_questions", []),
        ("loader", "one of its `answers`", "judge/action_question/expected", "maybe"),
        ("loader", "worded differently", "rule/text", "Another."),
        ("loader", "different pictures", "input_image", "other.png"),
        ("headless", "not the ending's label", "terminal_visual_states/occurs/judge_label", "ajar"),
        ("headless", "'unclear' is not among", "judge/outcome_question/answers", ["door open", "kite up"]),
        ("headless", "resolves to", "gold_A", "the green door flies wide"),
        ("headless", "does not say 'Instead", "terminal_visual_states/not_occurs/instead_remains", "it rains"),
        ("headless", "the other ending's label", "gold_A", "no kite up, but a wide door"),
        ("headless", "`delta` does not give", "delta", {"kite.flying": True}),
        ("headless", "gold end state lacks", "delta", {"door.open": True, "sun.up": True}),
        ("headless", "`rule` does not give", "rule/mapping/ODD", "door.open = false"),
        ("headless", "not the other twin's ending", "terminal_visual_states/not_occurs/variable", "sun.up"),
        ("V8", "may give an outcome away", "shared_action", "The lifeguard opens up."),
    ],
)
def test_official_files_get_the_official_tools_checks(official_case, check, words, path, value):
    def spoil(record, side):
        *parents, last = path.split("/")
        for key in parents:
            record = record[key]
        record[last] = record[last] if side else value

    folder = official_case(edit=spoil)
    found = [one for one in problems_of(folder) if one.check == check and words in one.message]
    assert found[0].file == str(folder / "case_A.json")
    assert found[0].line


def test_a_missing_card_or_picture_is_told(official_case):
    folder = official_case()
    (folder / "input.png").unlink()
    (folder / "card_B.txt").write_text("no section")
    assert [one.message[:19] for one in problems_of(folder)] == ["its card is missing", "there is no input.p"]


def test_the_command_says_what_is_relaxed_and_exits_1_on_a_failure(call, world_case):
    folder = world_case(*HARD, *BLOCKED).parent
    assert "ok (relaxed)" in call("cases", "--cases", folder).stdout
    broken = world_case('id = "yard"', 'id = "broken"', "deed =", "dead =", name="broken.toml")
    world_case('id = "yard"', 'id = "blocked"', *BLOCKED, name="blocked.toml")
    assert f"{broken}:" in call("cases", "--cases", folder, status=1).stdout
    found = json.loads(call("cases", "--cases", folder, "--json", status=1).stdout)
    assert [(case["id"], [one["check"] for one in case["problems"]]) for case in found["cases"]] == [
        ("blocked", ["V5"]),
        ("yard", []),
    ]
    assert (found["ok"], found["unreadable"][0]["file"]) == (False, str(broken))
