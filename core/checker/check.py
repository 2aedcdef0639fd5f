"""`stateworld check`: search a world, and sample what the search cannot cover."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec.structs import replace

from stateworld.core.agent import RandomAgent
from stateworld.core.checker.findings import EndingReport, Findings, Problem
from stateworld.core.checker.problems import find_problems, lucky_seed
from stateworld.core.checker.search import Search
from stateworld.core.checker.simulation import Playout, play_out
from stateworld.core.conformance import ContractError, check_game
from stateworld.core.errors import Refusal
from stateworld.core.game import Action, GameRuntime
from stateworld.core.notation import spell_action
from stateworld.core.world.game import WorldGame

DEFAULT_BUDGET = 100_000
_MOST_VALUES_HELD = 20_000_000
_SAMPLED_TURNS = 30_000
_TURNS_IN_A_SAMPLE = 500


def check(game: GameRuntime, budget: int | None = None) -> Findings:
    """`budget` is the most states to visit. By default it is smaller for a large world, to bound memory."""
    if not isinstance(game, WorldGame):
        return _check_by_sampling(game)
    world = game.world
    game.initial({})
    size = len(world.fields) + len(world.entities) + 1
    budget = budget or min(DEFAULT_BUDGET, _MOST_VALUES_HELD // size)
    search = Search(world, budget)
    endings = {name: EndingReport(False if search.exhaustive else None, None) for name in world.endings}
    if not search.exhaustive and len(search.endings) < len(endings):
        endings |= _sampled_endings(game, _samples(game, min(_SAMPLED_TURNS, _MOST_VALUES_HELD // 10 // size)))
    nodes = search.endings
    if spoken := [name for name, node in nodes.items() if _needs_model(game, node.line)]:
        unaided = Search(world, budget, voices=False).endings
        nodes = nodes | {name: unaided[name] for name in spoken if name in unaided}
    for name, node in nodes.items():
        endings[name] = replace(
            _report(game, node.line), seed=lucky_seed(game, node, name), needs_observer=node.observed
        )
    problems = in_order(find_problems(search))
    return Findings(all(p.level != "error" for p in problems), search.state_count, search.exhaustive, endings, problems)


def in_order(problems: Iterable[Problem]) -> list[Problem]:
    """Each once: errors first, and then by line."""
    return sorted(dict.fromkeys(problems), key=lambda problem: (problem.level != "error", problem.line or 0))


def _check_by_sampling(game: GameRuntime) -> Findings:
    """A game in Python cannot be searched, because its luck is its own. It is held to the protocol, and sampled."""
    try:
        check_game(game)
    except ContractError as breach:
        return Findings(False, 0, False, {}, [Problem("error", None, str(breach))])
    playouts = list(_samples(game, _SAMPLED_TURNS))
    states = [game.initial({}), *(outcome.state for playout in playouts for _, outcome in playout.turns)]
    count = len({(tuple(sorted(state.ledger.items())), state.ending) for state in states})
    note = Problem("warning", None, "this game is written in Python, so it was sampled and not searched")
    return Findings(True, count, False, _sampled_endings(game, playouts), [note])


def _samples(game: GameRuntime, turns: int) -> Iterator[Playout]:
    seed = 0
    while turns > 0:
        turns -= 1
        # A game that runs into a fault shows no ending. The search reports the faults that it meets.
        with suppress(Refusal):
            playout = play_out(game, RandomAgent(), seed, min(turns + 1, _TURNS_IN_A_SAMPLE))
            turns -= len(playout.turns)
            yield playout
        seed += 1


def _sampled_endings(game: GameRuntime, playouts: Iterable[Playout]) -> dict[str, EndingReport]:
    best: dict[str, EndingReport] = {}
    for playout in playouts:
        if playout.ending:
            found = replace(_report(game, [action for action, _ in playout.turns]), seed=playout.seed, sampled=True)
            rivals = found, best.get(playout.ending.id, found)
            best[playout.ending.id] = min(rivals, key=lambda report: (report.needs_model, len(report.shortest or ())))
    return best


def _report(game: GameRuntime, line: list[Action]) -> EndingReport:
    return EndingReport(True, [spell_action(action) for action in line], needs_model=_needs_model(game, line))


def _needs_model(game: GameRuntime, line: list[Action]) -> bool:
    return isinstance(game, WorldGame) and any(game.world.actions[action.id].choices[0].offer.voice for action in line)
