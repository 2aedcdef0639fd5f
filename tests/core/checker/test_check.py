import pytest

from stateworld.core import load_world
from stateworld.core.agent import RandomAgent
from stateworld.core.checker.check import check
from stateworld.core.checker.simulation import measure_balance
from stateworld.core.notation import parse_script, resolve_action
from support import FIXTURES, LIGHTHOUSE, VAULT, play, world


def small(fields, do, ending, more=""):
    """One entity `e`, one action `go` with one rule, and one ending."""
    return world(
        f'[entities.e]\nprop = "box"\n[entities.e.fields]\n{fields}\n[actions.go]\n'
        f'[[rules]]\nid = "went"\naction = "go"\ndo = {do!r}\n'
        f'[[endings]]\nid = "end"\nstatus = "won"\nwhen = "{ending}"\n{more}'
    )


def edited_vault(old, new):
    assert old in VAULT.read_text()
    return world(VAULT.read_text().split("\n", 3)[3].replace(old, new))


def ending_of(game, report):
    actions = [resolve_action(*parsed, ()) for parsed in parse_script(",".join(report.shortest))]
    return play(game, *actions, seed=report.seed or 0).state.ending


N = 'n = { type = "int", min = 0, max = 9, initial = 0 }'


def test_tic_tac_toe_has_5478_states():
    findings = check(load_world(FIXTURES / "worlds" / "tic_tac_toe.toml"))
    assert (findings.states, findings.exhaustive, findings.problems) == (5478, True, [])
    assert {name: len(report.shortest) for name, report in findings.endings.items()} == {
        "x_wins": 5,
        "o_wins": 6,
        "full": 9,
    }


def test_each_shortest_line_plays_to_its_ending_with_its_seed():
    game = load_world(LIGHTHOUSE)
    findings = check(game)
    assert [ending_of(game, report) for report in findings.endings.values()] == ["saved", "wrecked", "frozen"]


def test_every_fall_of_dependent_dice_is_a_state():
    game = small(N, ["let a = roll(1, 3)", "e.n = a * roll(1, a)"], "e.n > 0")
    assert check(game).states == 1 + len({1, 2, 4, 3, 6, 9})


@pytest.mark.parametrize(
    ("ending", "states"), [("e.n == 3", 4), ("e.n == 3 and turn > 0", 6), ("e.n == 3 and distance(e, e) == 0", 6)]
)
def test_the_turn_and_the_scene_count_only_if_they_are_read(ending, states):
    more = (
        '[actions.skip]\nwhen = "e.n == 0"\n[[rules]]\nid = "jump"\naction = "skip"\ndo = ["e.n = 2", "turn(e, 90)"]\n'
    )
    more += '[actions.hop]\nwhen = "e.n == 1"\n[[rules]]\nid = "leap"\naction = "hop"\ndo = "e.n = 3"\n'
    game = small(N + '\nt = { type = "text", initial = "" }', ["e.n += 1", "e.t = 'said'"], ending, more)
    assert check(game).states == states


@pytest.mark.parametrize(
    ("old", "new", "level", "message", "on_line"),
    [
        ("stamina == 0", "stamina == 9", "error", "the ending 'spent' cannot be reached", "[[endings]]"),
        ('when = "thief.has_key"', "", "error", "'only_a_key_opens' can break, with open_chest", "[[invariants]]"),
        ('when = "thief.has_key"', 'when = "false"', "warning", "the rule 'chest_unlocks' never fires", "[[rules]]"),
        ('"not barrel.tipped"', '"not thief.has_key"', "error", "has_key leaks through the menu", "when ="),
        ('= "barrel.tipped"', '= "thief.has_key"', "error", "would leak through a pose", "pose.tipped"),
        ("It rattles", "{thief.has_key}", "error", "would leak through a text", "event.text"),
        ('false = "the barrel stands upright", ', "", "warning", "has no phrase for false", "shown ="),
        ('hud = "bar"', 'shown = { "..1" = "tired", 3 = "fresh" }', "warning", "has no phrase for 2", "stamina"),
        ("-= 1", "-= 1 + 0 // (thief.stamina - 2)", "error", "division by zero, with open_chest,open_chest", "do ="),
    ],
)
def test_problems(old, new, level, message, on_line):
    game = edited_vault(old, new)
    findings = check(game)
    (problem,) = [problem for problem in findings.problems if message in problem.message]
    assert problem.level == level
    assert on_line in game.world.document.text.split("\n")[problem.line - 1]
    assert findings.ok == all(problem.level == "warning" for problem in findings.problems)


def test_reading_a_hidden_field_without_depending_on_it_is_no_leak():
    assert check(edited_vault('"not barrel.tipped"', '"(thief.has_key or true) and not barrel.tipped"')).problems == []


def test_dead_ends_are_counted_and_the_first_is_shown():
    game = small(N, "e.n += 1", "e.n == 2", '[actions.jump]\n[[rules]]\nid = "over"\naction = "jump"\ndo = "e.n = 7"')
    assert [problem.message for problem in check(game).problems] == [
        "no ending can be reached from 3 of the states: the first is after jump"
    ]


def test_out_of_budget_it_samples_and_says_unknown():
    never = '[[endings]]\nid = "never"\nstatus = "lost"\nwhen = "e.n < 0"'
    game = small('n = { type = "int", initial = 0 }', "e.n += 1", "e.n == 60", never)
    findings = check(game, budget=20)
    assert (findings.ok, findings.states, findings.exhaustive, findings.endings["never"].reachable) == (
        True,
        20,
        False,
        None,
    )
    assert (findings.endings["end"].sampled, ending_of(game, findings.endings["end"])) == (True, "end")
    assert [problem.level for problem in findings.problems] == ["warning"]


def test_a_wide_roll_cannot_outrun_the_budget():
    assert not check(small(N, "e.n = roll(0, 999999999) % 2", "e.n == 5"), budget=50).exhaustive


def test_the_search_branches_on_observed_fields():
    report = check(small('seen = { type = "bool", initial = false, observed = true }', [], "e.seen")).endings["end"]
    assert (report.reachable, report.needs_observer) == (True, True)


@pytest.mark.parametrize(("kind", "exhaustive"), [("int", True), ("float", False)])
def test_the_search_branches_on_models_arguments_and_admits_to_sampling(kind, exhaustive):
    findings = check(
        world(
            f'[entities.e.fields]\nn = {{ type = "{kind}", initial = 0 }}\n[actions.go]\n'
            f'params.x = {{ type = "{kind}", min = 0, max = 50, source = "model", default = 0 }}\n'
            '[[rules]]\nid = "r"\naction = "go"\ndo = "e.n = args.x"\n[[endings]]\nid = "end"\nstatus = "won"\n'
            'when = "e.n == 37"'
        ),
        budget=100,
    )
    assert (findings.exhaustive, findings.endings["end"].reachable) == (exhaustive, exhaustive or None)


def test_balance_matches_the_exact_odds():
    # Random play loses only by tugging three times before searching.
    balance = measure_balance(load_world(VAULT), RandomAgent, games=1000, most_turns=50)
    assert balance.rates["lost"] == pytest.approx(1 / 8, abs=0.03)
    assert (balance.turns["min"], balance.turns["max"], balance.rates["unfinished"]) == (2, 4, 0)


def test_what_is_seen_only_after_the_camera_moves_is_checked():
    findings = check(
        world("""
        places = { hall = {}, cave = {} }
        actions.look = {}
        rules = [{ id = "looked", action = "look", do = "watch(cave)" }]
        [entities.chest]
        prop = "chest"
        place = "cave"
        pose.open = "chest.trap"
        fields.trap = { type = "bool", initial = true, hidden = true }
        """)
    )
    assert (findings.states, "leak through a pose" in findings.problems[0].message) == (1, True)


CODE = 'code = { type = "int", min = 0, max = 99, initial = 42, hidden = true }'


@pytest.mark.parametrize(
    ("fields", "more", "message"),
    [
        (CODE, '[actions.dial]\nwhen = "args.n == e.code"\nparams.n = { type = "int", min = 0, max = 99 }', "the menu"),
        (CODE + '\nhp = { type = "int", initial = 1, hidden = "e.code > 50" }', "", "whether e.hp can be seen"),
    ],
)
def test_leaks_through_free_refusals_and_through_hiding(fields, more, message):
    (problem,) = check(small(fields, [], "true", more)).problems
    assert message in problem.message


def test_a_game_that_faults_counts_as_unfinished():
    balance = measure_balance(small(N, "e.n = 1 // e.n", "true"), RandomAgent, games=3, most_turns=5)
    assert balance.rates["unfinished"] == 1


@pytest.mark.parametrize(("step", "line", "needs_model"), [(1, ["go"] * 3, False), (0, ["plead(gain=3)"], True)])
def test_the_shortest_line_needs_no_model_unless_every_line_does(step, line, needs_model):
    more = """
        [entities.judge]
        persona = "You judge."
        [actions.plead]
        voice = "judge"
        params.gain = { type = "int", min = 0, max = 3, source = "model", default = 0 }
        [[rules]]
        id = "pleaded"
        action = "plead"
        do = "e.n += args.gain"
    """
    report = check(small(N, f"e.n += {step}", "e.n >= 3", more)).endings["end"]
    assert (report.shortest, report.needs_model) == (line, needs_model)
