"""Compiles the expressions under one part of a world file, and ties their errors to its lines."""

import ast
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from stateworld.core import limits
from stateworld.core.documents.lines import KeyPath
from stateworld.core.errors import Refusal
from stateworld.core.language.expressions import Compiler
from stateworld.core.language.statements import compile_statement
from stateworld.core.language.syntax import parse_expression
from stateworld.core.language.terms import Context, Evaluate, Execute, Fault, Symbols, Term, Type, Usage
from stateworld.core.world.format import Statements, Text
from stateworld.core.world.phrases import in_words
from stateworld.core.world.source import Source

T = TypeVar("T")

MASK = "?"
"""What a text's slot shows in place of a hidden field."""

_SLOT = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")


class Workshop(Struct):
    """What all the scopes of one world share. It gathers all `reads`, and the hideable fields `watched` by displays.

    `placed` are the entities that are somewhere in particular.
    """

    source: Source
    symbols: Symbols
    entity_names: Mapping[str, str]
    entity_aliases: Mapping[str, tuple[str, ...]]
    placed: frozenset[str]
    hideable: dict[str, Evaluate] = {}
    reads: set[str] = set()
    watched: set[str] = set()
    display_may_fault: bool = False
    parts: float = 0

    def spend(self, parts: float, path: KeyPath) -> None:
        """Counts work that a few words can multiply, so that a small file cannot take hours or gigabytes."""
        self.parts += parts
        if self.parts > limits.WORLD_PARTS:
            problem = f"written out in full, the world passes the limit of {limits.WORLD_PARTS:,} parts"
            raise self.source.document.error(path, problem)


class _Unhidden(dict[str, Any]):
    """A ledger that fetches fields as they are read, and raises KeyError for one that is hidden now."""

    def __init__(self, context: Context, hideable: Mapping[str, Evaluate]) -> None:
        # `hidden` may loop over a kind, and must not overwrite the names of the rule that is being shown.
        self._whole, self._hideable = replace(context, names={}), hideable

    def __missing__(self, key: str) -> Any:
        if key in self._hideable and self._hideable[key](self._whole):
            raise KeyError(key)
        self[key] = self._whole.ledger[key]
        return self[key]


def visible_fields(context: Context, hideable: Mapping[str, Evaluate]) -> dict[str, Any]:
    """The ledger without the fields that are hidden now."""
    return {key: value for key, value in context.ledger.items() if key not in hideable or not hideable[key](context)}


class Scope:
    """Expressions that share their names, such as those of one rule. `usage` is what they touch between them."""

    def __init__(
        self,
        workshop: Workshop,
        names: Mapping[str, Type] | None = None,
        fixed: Mapping[str, Term] | None = None,
        passes: int = 1,
    ) -> None:
        self.workshop = workshop
        self.usage = Usage()
        self.last_reads: set[str] = set()
        self._compiler = Compiler(workshop.symbols, names, fixed, passes)

    def condition(self, text: str | bool | ast.expr, path: KeyPath) -> Evaluate:
        if isinstance(text, bool):
            return lambda context: text
        return self._expression(self._compiler.condition, text, path).evaluate

    def guard(self, text: str | bool, path: KeyPath) -> Evaluate | None:
        """A condition, or None for one that always holds."""
        return None if text is True else self.condition(text, path)

    def number(self, text: str | float, path: KeyPath) -> Evaluate:
        return self._expression(self._compiler.number, str(text), path).evaluate

    def entity(self, text: str, path: KeyPath) -> Evaluate:
        return self._expression(self._compiler.entity, text, path).evaluate

    def term(self, text: str, path: KeyPath) -> Term:
        return self._expression(self._compiler.term, text, path)

    def statements(self, do: Statements, path: KeyPath, dice_source: str) -> tuple[Execute, ...]:
        self._compiler.dice_source = dice_source
        statements = []
        for index, text in enumerate((do,) if isinstance(do, str) else do):
            where = path if isinstance(do, str) else (*path, index)
            with self.workshop.source.at(*where):
                statements.append(self._finish(compile_statement(self._compiler, text), where))
        self._compiler.dice_source = None
        return tuple(statements)

    def displayed(self, evaluate: Callable[[Context], T], path: KeyPath) -> Callable[[Context], T | None]:
        """Makes the expression compiled last safe to show: it gives None wherever it would read a hidden field."""
        hideable = {key: self.workshop.hideable[key] for key in self.last_reads if key in self.workshop.hideable}
        if not hideable:
            return evaluate
        self.workshop.watched.update(hideable)

        def masked(context: Context) -> T | None:
            try:
                return evaluate(replace(context, ledger=_Unhidden(context, hideable)))
            except KeyError as missing:
                if context.on_masked is not None:
                    context.on_masked(path, missing.args[0])
                return None

        return masked

    def template(self, text: Text, path: KeyPath) -> Callable[[Context], str]:
        """Text with {expression} slots. Every language is checked, and the wanted one is kept."""
        wanted = self.workshop.source.words(text, path)
        if isinstance(text, str):
            return self._template(text, path)
        return {words: self._template(words, (*path, language)) for language, words in text.items()}[wanted]

    def _template(self, text: str, path: KeyPath) -> Callable[[Context], str]:
        literals, slots, position = [""], [], 0
        for match in _SLOT.finditer(text):
            literals[-1] += text[position : match.start()]
            position = match.end()
            if match[1] is not None:
                slots.append(self.displayed(self._slot(match[1], path), path))
                literals.append("")
            elif len(match[0]) == 2:
                literals[-1] += match[0][0]
            else:
                problem = (
                    f"this text has a lone {match[0]}. Close the slot, or write {match[0] * 2} for the brace itself."
                )
                raise self.workshop.source.document.error(path, problem)
        literals[-1] += text[position:]
        first, rest = literals[0], tuple(zip(slots, literals[1:], strict=True))

        def fill(context: Context) -> str:
            words = first
            for slot, literal in rest:
                value = slot(context)
                words += (MASK if value is None else value) + literal
            return words

        return fill

    def _slot(self, text: str, path: KeyPath) -> Callable[[Context], str]:
        term = self.term(text, path)
        evaluate, names = term.evaluate, self.workshop.entity_names
        if term.type.name == "entity":
            return lambda context: names[evaluate(context)]
        return evaluate if term.type.name in ("enum", "text") else lambda context: in_words(evaluate(context))

    def _expression(self, compile_node: Callable[[ast.expr], Term], text: str | ast.expr, path: KeyPath) -> Term:
        with self.workshop.source.at(*path):
            term = compile_node(parse_expression(text) if isinstance(text, str) else text)
        return replace(term, evaluate=self._finish(term.evaluate, path))

    def _finish(self, closure: Callable[[Context], Any], path: KeyPath) -> Callable[[Context], Any]:
        """Files what was just compiled under `usage`, and has a Fault in it refuse the turn with its line."""
        usage, self._compiler.usage = self._compiler.usage, Usage()
        self.last_reads = usage.reads
        self.usage.reads |= usage.reads
        self.usage.writes.update(usage.writes)
        self.workshop.reads.update(usage.reads)
        self.workshop.spend(usage.parts, path)
        document = self.workshop.source.document
        if not usage.may_fault:
            return closure
        self.workshop.display_may_fault |= path[0] in ("entities", "kinds", "goals", "notes", "endings")

        def located(context: Context) -> Any:
            try:
                return closure(context)
            except Fault as fault:
                error = document.error(path, str(fault))
                raise Refusal("fault", str(error)) from error

        return located
