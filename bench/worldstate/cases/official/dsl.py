"""The official rule language: reading it, and running it as the official tool does, on a state by dotted paths."""

import operator
import re
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct

from stateworld.core import StateworldError
from stateworld.core.errors import quote

NAME = r"[A-Za-z_][A-Za-z0-9_]*"
PATH = rf"{NAME}(?:\s*\.\s*{NAME})*"
_LITERAL = r"true|false|[0-9]{1,15}|'[^']*'"
_ORDER = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


class Clause(Struct, frozen=True):
    """A condition or a statement. `op` is a comparison, `has`, `give`, `take`, `=` for a literal, or `+` for a sum.

    A sum adds `value` to `source`. The `path` of `has`, `give` and `take` is the inventory's own.
    """

    path: str
    op: str
    value: Any
    source: str = ""


def parse_condition(text: str) -> Clause:
    if match := re.fullmatch(rf"({PATH})\s*(==|!=|>=|<=|>|<)\s*({_LITERAL})", text.strip()):
        return Clause(_tight(match[1]), match[2], _literal(match[3]))
    if call := _call(text, "has"):
        return call
    raise StateworldError(f"cannot read {quote(text)}. A condition is like `door.open == true` or `has(a, key)`.")


def parse_effect(text: str) -> tuple[Clause, ...]:
    if not (statements := tuple(_statement(piece.strip()) for piece in text.split(";") if piece.strip())):
        raise StateworldError("an effect needs at least one statement")
    return statements


def spell_literal(value: object) -> str | None:
    """None for a value that the language has no way to write."""
    text = f"'{value}'" if isinstance(value, str) else str(value).lower()
    return text if re.fullmatch(_LITERAL, text) and ";" not in text else None


def holds(condition: Clause, state: Mapping[str, Any]) -> bool:
    found = state.get(condition.path)
    if condition.op == "has":
        return isinstance(found, list) and condition.value in found
    if condition.op in ("==", "!="):
        return bool(found == condition.value) is (condition.op == "==")
    try:
        return bool(_ORDER[condition.op](float(found), condition.value))  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return False


def run(effect: Sequence[Clause], state: Mapping[str, Any]) -> dict[str, Any]:
    state = dict(state)
    for statement in effect:
        state[statement.path] = _result(statement, state)
    return state


def _result(statement: Clause, state: Mapping[str, Any]) -> Any:
    if statement.op == "=":
        return statement.value
    if statement.op == "+":
        if type(number := state.get(statement.source)) not in (int, float):
            raise StateworldError(f"{statement.source} is {quote(number)}, and only a number can be added to")
        return number + statement.value
    if not isinstance(items := state.get(statement.path) or [], list):
        raise StateworldError(f"{statement.path} is {quote(items)}, and an inventory must be a list")
    if statement.op == "take":
        return [item for item in items if item != statement.value]
    return items if statement.value in items else [*items, statement.value]


def _statement(text: str) -> Clause:
    if match := re.fullmatch(rf"({PATH})\s*=\s*({_LITERAL})", text):
        return Clause(_tight(match[1]), "=", _literal(match[2]))
    if match := re.fullmatch(rf"({PATH})\s*=\s*({PATH})\s*([+-])\s*([0-9]{{1,15}})", text):
        return Clause(_tight(match[1]), "+", int(match[3] + match[4]), _tight(match[2]))
    if call := _call(text, "give|take"):
        return call
    raise StateworldError(
        f"cannot read {quote(text)}. A statement is like `door.open = true`, `a.gold = a.gold + 1` or `give(a, key)`."
    )


def _call(text: str, names: str) -> Clause | None:
    match = re.fullmatch(rf"({names})\s*\(\s*({PATH})\s*,\s*({NAME})\s*\)", text.strip())
    return Clause(f"{_tight(match[2])}.inventory", match[1], match[3]) if match else None


def _literal(text: str) -> bool | int | str:
    return text[1:-1] if text.startswith("'") else int(text) if text.isdecimal() else text == "true"


def _tight(path: str) -> str:
    return "".join(path.split())
