from difflib import SequenceMatcher
from itertools import pairwise

import pytest
from msgspec.structs import asdict, replace

from stateworld.bench.worldstate.cases.loading import load_cases
from stateworld.bench.worldstate.rendering.probes import LADDER, PROBES, choose_probes, probe_words
from stateworld.core import FileError, StateworldError

BLOCKED = 'do = ["keg.tipped = true"]', "do = []", 'shows = "keg.tipped"', 'shows = "chest.open"'


@pytest.fixture(params=["world", "official", "blocked"])
def case(request, world_case, official_case):
    source = official_case() if request.param == "official" else world_case(*BLOCKED * (request.param == "blocked"))
    return load_cases(str(source))[0]


def factor_between(one, other):
    [factor] = [key for key, value in asdict(one).items() if key != "name" and value != getattr(other, key)]
    return factor


def test_neighbours_differ_in_exactly_one_thing():
    factors = [factor_between(*pair) for pair in pairwise(LADDER)]
    assert factors == ["resolved", "forbidden", "ending", "forbidden", "rule", "scripted", "preview"]


def test_a_step_only_adds_its_own_words(case):
    for twin in case.twins:
        for pair in pairwise(probe for probe in LADDER if not probe.scripted):
            factor = factor_between(*pair)
            less, more = (probe_words(p, case, twin) for p in sorted(pair, key=lambda p: getattr(p, factor)))
            letters = iter(more)
            assert all(letter in letters for letter in less)
            steps = SequenceMatcher(None, less.split(), more.split(), autojunk=False).get_opcodes()
            added = " ".join(word for kind, _, _, i, j in steps if kind != "equal" for word in more.split()[i:j])
            own = {"resolved": twin.ending.event, "forbidden": "must NOT", "ending": twin.phrases[0], "rule": case.rule}
            assert [name for name in ("forbidden", "rule") if own[name] in added] in ([], [factor])
            assert own[factor] in added


def test_each_probe_tells_only_what_its_flags_say(case):
    a, b = case.twins
    for probe in (probe for probe in LADDER if not probe.scripted):
        words = probe_words(probe, case, a)
        beyond_the_rule = words.replace(case.rule, "")
        assert (case.rule in words, next(iter(a.hidden)) in words) == (probe.rule, probe.rule)
        assert (a.ending.event in beyond_the_rule) == probe.resolved
        assert (a.forbidden.phrase in words) == probe.forbidden
        assert ("; ".join(a.phrases) in words) == probe.ending
        assert words.count(case.action) == 2
    unresolved = [probe_words(PROBES["unresolved"], case, twin) for twin in (a, b)]
    assert (
        unresolved[0].replace(f"= {a.hidden[next(iter(a.hidden))]}", f"= {b.hidden[next(iter(a.hidden))]}")
        == unresolved[1]
    )


def test_rule_only_is_the_card_and_rule_plus_end_follows_it(case):
    twin = case.twins[0]
    assert probe_words(PROBES["raw"], case, twin) == twin.card
    assert probe_words(PROBES["raw_state"], case, twin).startswith(f"{twin.card}\n\nAt the end of the clip, ")


def test_an_ending_that_the_first_frame_shows_is_forbidden_only_at_the_end(world_case):
    a, b = load_cases(str(world_case(*BLOCKED)))[0].twins
    assert "must NOT end like this: the lid is down." in a.card
    assert "at any point: the lid stands up." in b.card


def test_a_card_without_its_markers_is_not_cut_at_a_guess(world_case):
    [case] = load_cases(str(world_case()))
    with pytest.raises(StateworldError, match="the card of yard-A does not say"):
        probe_words(PROBES["resolved"], case, replace(case.twins[0], card="instruction: Do it."))


def test_a_card_that_tells_its_outcome_again_in_other_words_is_not_called_unresolved(world_case):
    [case] = load_cases(str(world_case()))
    a, b = case.twins
    case = replace(case, twins=(replace(a, card=a.card.replace("result, the lid rises", "result, up it goes")), b))
    with pytest.raises(StateworldError, match="still differ in more than the hidden value"):
        probe_words(PROBES["unresolved"], case, b)


def test_a_template_fills_its_slots_once(world_case, tmp_path):
    [case] = load_cases(str(world_case('deed = "The farmhand', 'deed = "{rule} The farmhand')))
    path = tmp_path / "mine.txt"
    path.write_text('{"do": "{action}",\r\n"until": "{end}"}\r\n', encoding="utf-16", newline="")
    [probe] = choose_probes([], path)
    wanted = '{"do": "{rule} The farmhand whistles.",\n"until": "the lid stands up; the keg is upright"}'
    assert probe_words(probe, case, case.twins[0]) == wanted
    for text, words in (("Go.\n{acton}", ":2: unknown slot 'acton'. Did you mean 'action'"), ("Go.", "no slot")):
        path.write_text(text)
        with pytest.raises(FileError, match=words):
            choose_probes([], path)


def test_probes_are_chosen_by_name():
    assert choose_probes(["raw-state", "all"], None) == [LADDER[3], *LADDER[:3], *LADDER[4:]]
    with pytest.raises(StateworldError, match="Did you mean 'harness'"):
        choose_probes(["harnes"], None)
