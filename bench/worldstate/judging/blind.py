"""The blind judge: it asks about each ending by itself, and never learns which one is wanted."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from stateworld.bench.worldstate.case import Ending
from stateworld.core import LanguageModel, Message
from stateworld.core.answers import choose


class BlindFinding(Struct, frozen=True):
    """`outcome` is the index of the ending that the clip ends in. `seen` is whether each came about. None is unclear."""

    outcome: int | None
    seen: tuple[bool | None, bool | None]
    evidence: str
    replies: tuple[str, ...]
    details: dict[str, Any]


def judge_blind(model: LanguageModel, pictures: Sequence[bytes], endings: tuple[Ending, Ending]) -> BlindFinding:
    """`pictures` are in time order, from the clip's first frame to its last. `endings` are always A's, then B's."""
    questions = [f"Is this true of the picture?\n{ending.phrase}" for ending in endings]
    chances = [choose(model, [Message("user", question, (pictures[-1],))], ("yes", "no"))[0] for question in questions]
    seen = (chances[0] > 0.5, chances[1] > 0.5)
    replies = tuple(f"yes {chance:.3f}" for chance in chances)
    return BlindFinding(seen.index(True) if sum(seen) == 1 else None, seen, "", replies, {})
