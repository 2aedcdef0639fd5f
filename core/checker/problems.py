"""Turns what a search found into problems, each with its line and in the author's terms."""

from collections.abc import Iterator
from typing import Literal

from msgspec import UNSET, UnsetType

from stateworld.core.checker.findings import Problem
from stateworld.core.checker.search import Node, Search
from stateworld.core.documents.lines import KeyPath, spell_path
from stateworld.core.errors import FileError, Refusal, quote
from stateworld.core.game import Action
from stateworld.core.notation import spell_action
from stateworld.core.state import State, Value
from stateworld.core.world.compiled import Field, World
from stateworld.core.world.game import WorldGame
from stateworld.core.world.settlement import BrokenInvariant

_SEEDS_TRIED = 20_000


def find_problems(search: Search) -> Iterator[Problem]:
    world = search.world
    yield from _refusals(search)
    yield from _leaks(search)
    if not world.endings:
        yield Problem("warning", None, "the world has no [[endings]], so it can be neither won nor lost")
    elif dead := search.dead_ends():
        way = f"the first is after {_spell(dead[0])}" if dead[0].depth else "the start is one"
        yield Problem("error", None, f"no ending can be reached from {len(dead):,} of the states: {way}")
    if search.exhaustive:
        for name, ending in world.endings.items():
            if name not in search.endings:
                yield _at(world, "error", ending.path, f"the ending {quote(name)} cannot be reached")
        for rule in world.rules:
            if rule.id not in search.fired:
                yield _at(world, "warning", rule.path, f"the {str(rule.path[0])[:-1]} {quote(rule.id)} never fires")
    else:
        reasons = [f"it stopped at {len(search.nodes):,} states (raise --budget)"] * search.out_of_budget
        reasons += [f"it only sampled {what}" for what in sorted(search.sampled)]
        yield Problem(
            "warning", None, f"the search is not complete, so what it missed is unknown: {'; '.join(reasons)}"
        )
    for field in world.fields.values():
        if field.phrases and (missed := _value_without_phrase(field)) is not None:
            message = f'`shown` for {field.key} has no phrase for {quote(missed)}. Give it one, or "" to say nothing.'
            yield _at(world, "warning", (*field.path, "shown"), message)


def lucky_seed(game: WorldGame, node: Node, ending: str) -> int | UnsetType | None:
    """A seed with which the node's actions lead to the ending: unset if any will do, None if none is found."""
    if node.probability == 1 or node.observed:
        return UNSET
    line, start = node.line, game.world.start
    tries = max(1, _SEEDS_TRIED * 10 // max(10, len(line)))
    return next((seed for seed in range(tries) if _ending_of(game, start, line, seed) == ending), None)


def _ending_of(game: WorldGame, state: State, line: list[Action], seed: int) -> str | None:
    try:
        for action in line:
            state = game.settle(state, action, seed).state
    except Refusal:
        return None
    return state.ending


def _refusals(search: Search) -> Iterator[Problem]:
    for refusal, node in search.refusals.values():
        if isinstance(refusal, BrokenInvariant):
            message = f"the invariant {quote(refusal.invariant.id)} can break, with {_spell(node)}"
            yield _at(search.world, "error", refusal.invariant.path, message)
        elif isinstance(cause := refusal.__cause__, FileError):
            yield Problem("error", cause.line, f"{cause.problem}, with {_spell(node)}")


def _leaks(search: Search) -> Iterator[Problem]:
    for path, key in search.leaks.masked:
        what = "a pose" if "pose" in path else {"goals": "a goal", "notes": "a note"}.get(str(path[0]), "a text")
        message = f"the hidden field {key} would leak through {what} ({spell_path(path)}), so play masks it there"
        yield _at(search.world, "error", path, message)
    for field, key in search.leaks.reveals:
        message = f"whether {field} can be seen depends on the hidden field {key}, which gives that away"
        yield _at(search.world, "warning", (*search.world.fields[field].path, "hidden"), message)
    for action, key in search.leaks.menus:
        message = f"the hidden field {key} leaks through the menu: it decides whether {quote(action)} is allowed"
        yield _at(search.world, "error", ("actions", action, "when"), f"{message}. Test it in a rule instead.")


def _value_without_phrase(field: Field) -> Value | None:
    domain, phrases = field.domain, field.phrases
    if domain.type in ("int", "float"):
        # A gap in the ranges, if there is one, begins at a bound of the field or just past the end of a range.
        step = 1 if domain.type == "int" else 0.001
        edges = [edge for low, high, _ in phrases.ranges for edge in (low - step, high + step)]
        inner = (edge for edge in edges if domain.low <= edge <= domain.high)
        values: tuple[Value, ...] = tuple(map(type(step), (*inner, domain.low, domain.high)))
    else:
        values = domain.listed(0) or domain.values or ()
    return next((value for value in values if phrases.find(value) is None), None)


def _spell(node: Node) -> str:
    script = ",".join(map(spell_action, node.line)) or "no action at all"
    return script + (" and an observation" if node.observed else " and some luck" if node.probability < 1 else "")


def _at(world: World, level: Literal["error", "warning"], path: KeyPath, message: str) -> Problem:
    return Problem(level, world.document.line(path), message)
