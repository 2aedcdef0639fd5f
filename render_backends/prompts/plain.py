"""Plain prose, for models that read no markup."""

from stateworld.core import Prompt, RenderRequest
from stateworld.render_backends.prompts.clauses import Clause, Topic, paragraph, select
from stateworld.render_backends.prompts.english import predicate, sentence
from stateworld.render_backends.prompts.narration import Dialect, Speech, ambience, narrate, style
from stateworld.render_backends.prompts.storyboard import draw_storyboard
from stateworld.render_backends.prompts.tokens import count_tokens

_END_MARKERS = 2
"""Tokens that a tokenizer may add round the text."""
_MIMED = "The model makes no sound, so the prompt says who speaks, and not their words."


def prose(request: RenderRequest, budget: int, *, sound: bool = False, sees_clay: bool = True) -> Prompt:
    """One paragraph of at most `budget` tokens. Only a model that makes `sound` is given speech and ambience.

    Only one that `sees_clay` is told to replace it. To one that gets a depth map, the words would suggest grey clay.
    """
    if request.words:
        return Prompt(request.words)
    board = draw_storyboard(request, sound=sound)
    dialect = Dialect(_spoken if sound else _mimed, _cut, guide="the guide video" if sees_clay else "")
    source = " from the reference picture" if request.references else ""
    clauses = [
        *style(board),
        *narrate(request, board, dialect),
        *(ambience(board) if sound else ()),
        Clause(Topic.STEADINESS, f"everything keeps its look{source}"),
    ]
    room, anchored = budget - _END_MARKERS, request.anchor is not None
    selection = select(clauses, room, count_tokens, anchored=anchored, limit=f"{budget} tokens")
    is_mimed = not sound and any(clause.topic is Topic.SPEECH for clause in clauses)
    return Prompt(paragraph(selection.clauses), (*board.notes, *[_MIMED] * is_mimed, *selection.notes))


def _spoken(speech: Speech) -> Clause:
    seen = f"{speech.speaker} {predicate(speech.line.name, 'say')} aloud"
    head = seen if speech.is_seen else f"the voice of {speech.speaker} says from off screen"
    return Clause(Topic.SPEECH, sentence(speech.line.says), head=f'{head}, heard only and not subtitled, "', tail='"')


def _mimed(speech: Speech) -> Clause:
    """The words are left out: HunyuanVideo letters whatever is in quotation marks, and others make subtitles of it."""
    seen = f"{speech.speaker} {predicate(speech.line.name, 'speak')}"
    return Clause(Topic.SPEECH, seen if speech.is_seen else "a voice comes from off screen")


def _cut(shot: int, start: float) -> Clause:
    return Clause(Topic.EVENT, "the camera cuts to another place")
