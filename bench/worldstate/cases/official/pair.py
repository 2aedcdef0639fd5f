"""An official case's two records, with their rule read and run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from msgspec import Struct

from stateworld.bench.worldstate.cases.official import dsl
from stateworld.bench.worldstate.cases.official.dsl import Clause
from stateworld.bench.worldstate.cases.official.record import Record, read_record
from stateworld.bench.worldstate.cases.settling import flatten
from stateworld.core import StateworldError
from stateworld.core.documents.document import Document

T = TypeVar("T")


class Half(Struct, frozen=True):
    """One twin. `states` are its first state, by dotted paths, and then the state after each statement that it runs."""

    document: Document
    record: Record
    guard: Clause
    effects: tuple[tuple[Clause, ...], tuple[Clause, ...]]
    branch: int
    states: tuple[dict[str, Any], ...]


Pair = tuple[Half, Half]


def read_pair(a: Document, b: Document) -> Pair:
    return _read_half(a, 0), _read_half(b, 1)


def _read_half(document: Document, side: int) -> Half:
    """A rule that is not written out is the one that the endings imply."""
    record = read_record(document)
    hidden, rule, ends = record.hidden_state, record.rule, record.terminal_visual_states
    tokens, endings = (hidden.a, hidden.b), (ends.occurs, ends.not_occurs)[:: -1 if side else 1]

    def parsed(key: str, text: str, parse: Callable[[str], T], implied: T) -> T:
        with _blaming(document, "rule", key):
            return parse(text) if text else implied

    def effect(key: str, index: int) -> tuple[Clause, ...]:
        implied: tuple[Clause, ...] = (Clause(endings[index].variable, "=", endings[index].value),)
        return parsed(key, getattr(rule, key) or rule.mapping.get(str(tokens[index]), ""), dsl.parse_effect, implied)

    guard = parsed("precondition", rule.precondition, dsl.parse_condition, Clause(hidden.variable, "==", hidden.a))
    then, otherwise = effect("effect", 0), effect("else_effect", 1)
    states = [{hidden.variable: tokens[side]} | flatten(record.initial_state)]
    branch = 0 if dsl.holds(guard, states[0]) else 1
    with _blaming(document, "rule", "else_effect" if branch else "effect"):
        for statement in otherwise if branch else then:
            states.append(dsl.run([statement], states[-1]))
    return Half(document, record, guard, (then, otherwise), branch, tuple(states))


@contextmanager
def _blaming(document: Document, *path: str) -> Iterator[None]:
    try:
        yield
    except StateworldError as error:
        raise document.error(path, str(error)) from None
