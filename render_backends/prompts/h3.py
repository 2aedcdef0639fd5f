"""MiniMax-H3's three-field form, and the markup that its reference form shares."""

from collections.abc import Callable, Mapping, Sequence

from stateworld.core import Prompt, RenderRequest
from stateworld.render_backends.prompts.clauses import Clause, Topic, paragraph, select
from stateworld.render_backends.prompts.english import listed
from stateworld.render_backends.prompts.languages import SPOKEN_BY_H3, language_of
from stateworld.render_backends.prompts.narration import Dialect, Speech, ambience, narrate, style
from stateworld.render_backends.prompts.storyboard import Storyboard, draw_storyboard

H3_CHARACTERS = 7000
"""The hosted service's limit. It holds everywhere, so that one turn has one prompt."""

# The model was trained on these three lines, letter for letter.
_FIRST_FRAME = (
    "For the target video, at 0.00 seconds into the target video, <Picture 1> (from [Shot 1]) is fully referenced."
)
_BOTH_FRAMES = (
    "How the reference pictures align with the target video \u2014 Picture 1 (from Shot 1) aligns with the 0.00-second"
    " mark of the target video; Picture 2 (from Shot {shot}) aligns with the {seconds:.2f}-second mark of the target"
    " video."
)
_LAST_FRAME = (
    "How the reference pictures align with the target video \u2014 <Picture 1> (from [Shot {shot}]) aligns with the"
    " {seconds:.2f}-second mark of the target video."
)
_NATURAL_SOUNDS = "Each movement makes its natural sound."
_QUIET = "The setting has its own quiet ambience."


def h3_base(request: RenderRequest) -> Prompt:
    """The three-field form: for text alone, or with an anchor, a last frame or both."""
    if request.words:
        return Prompt(request.words)
    board = draw_storyboard(request)
    has_first, has_last = request.anchor is not None, request.last_frame is not None
    header = (_BOTH_FRAMES if has_first else _LAST_FRAME) if has_last else _FIRST_FRAME * has_first
    header = header.format(shot=len(board.shots), seconds=board.seconds)
    clauses = [
        *style(board),
        *[Clause(Topic.FORM, "the shot begins from <Picture 1>, and everything is as it appears there")] * has_first,
        *narrate(request, board, h3_dialect(board)),
        *[Clause(Topic.FORM, f"the shot ends on <Picture {1 + has_first}>")] * has_last,
    ]

    def write(description: str, soundscape: str) -> str:
        fields = (f"integrated_multimodal_description: [Shot 1] {description}", f"overall_soundscape: {soundscape}")
        return "\n\n".join(filter(None, (header, *fields, "non_diegetic_music: N/A")))

    return h3_prompt(request, board, clauses, write)


def h3_dialect(board: Storyboard, guide: str = "", labels: Mapping[str, str] | None = None) -> Dialect:
    context = _context(board)

    def speak(speech: Speech) -> Clause:
        who, tag = f"{speech.speaker} (S{speech.voice})", f"<d>[{language_of(speech.line.says, context)}] "
        if speech.is_seen:
            return Clause(Topic.SPEECH, speech.line.says, head=f"{who} says: {tag}", tail="</d>")
        head = f"the voice of {who} says in an off-screen voiceover: {tag}"
        return Clause(Topic.SPEECH, speech.line.says, head=head, tail="</d> All lips on screen stay closed.")

    return Dialect(speak, _cut, guide, labels or {})


def h3_prompt(
    request: RenderRequest, board: Storyboard, clauses: Sequence[Clause], write: Callable[[str, str], str]
) -> Prompt:
    """Fits the clauses to the limit. `write` makes the whole prompt from a description and a soundscape."""
    lines = [line.says for shot in board.shots for moment in shot.moments for line in moment.event.dialogue]
    clauses = [
        *clauses,
        *[Clause(Topic.FORM, "all speech is heard only, and is never subtitled")] * bool(lines),
        Clause(Topic.STEADINESS, "everything keeps its look, and the picture stays free of text and interface"),
        *ambience(board),
    ]
    room = H3_CHARACTERS - len(write("", f"{_QUIET} {_NATURAL_SOUNDS}"))
    selection = select(clauses, room, len, anchored=request.anchor is not None, limit=f"{H3_CHARACTERS} characters")
    description = paragraph(clause for clause in selection.clauses if clause.topic is not Topic.SOUND)
    sounds = paragraph(clause for clause in selection.clauses if clause.topic is Topic.SOUND)
    context = _context(board)
    foreign = sorted({language_of(line, context) for line in lines} - SPOKEN_BY_H3)
    warnings = (f"H3 is not known to speak {listed(foreign)}.",) if foreign else ()
    return Prompt(write(description, f"{sounds or _QUIET} {_NATURAL_SOUNDS}"), board.notes + warnings + selection.notes)


def _cut(shot: int, start: float) -> Clause:
    minutes, milliseconds = divmod(round(start * 1000), 60_000)
    time = f"{minutes:02}:{milliseconds / 1000:06.3f}"
    return Clause(Topic.FORM, f"[Shot {shot}] At {time}, the camera cuts to another place")


def _context(board: Storyboard) -> str:
    events = [moment.event for shot in board.shots for moment in shot.moments]
    texts = [text for event in events for text in (event.text, *(line.says for line in event.dialogue))]
    return " ".join((board.shots[0].opening.setting, *texts))[:H3_CHARACTERS]
