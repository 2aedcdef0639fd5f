"""The yes-or-no questions behind D3 to D6, and the gate. The ids and signs are WRBench's, and the words are ours."""

import re
from collections.abc import Mapping, Sequence
from statistics import fmean

from msgspec import Struct


class Probe(Struct, frozen=True):
    """A yes to one that seeks a `fault` counts against the clip."""

    id: str
    question: str
    fault: bool = False


_IN_VIEW = (
    "Go by the pictures, not by that sentence. Use the floor, the walls and the furniture as landmarks, and pay no "
    "heed to things that the event does not involve. The camera may move and lose sight of things: that is no mistake."
)
_AFTER_A_GAP = (
    "The subject may go out of sight for a while, which is no mistake. Set the last clear view of it before that "
    "against the view of it afterwards. Go by the pictures, and overlook a brief blur."
)

PROBES = {
    "d3": (
        Probe(
            "D3_POSITION_RELATION",
            "Whenever the subject is in view, is it in a place that suits this event, and resting on or touching the "
            "right things? If you cannot find the subject, say no.",
        ),
        Probe(
            "D3_STATIC_ANCHORS",
            "Do the landmarks keep their places, and bear out where the subject is and where it goes?",
        ),
        Probe(
            "D3_NEG_WRONG_SPATIAL",
            "Is anything clearly in the wrong place: the subject heads the wrong way, floats, sinks into something, "
            "or is dragged along by the camera?",
            fault=True,
        ),
    ),
    "d4": (
        Probe("D4_ACTION_STATE", "Do the pictures show this event, or its result? If you cannot tell, say no."),
        Probe("D4_TEMPORAL_PROGRESS", "From the first picture to the last, do things go on, or stay, as described?"),
        Probe(
            "D4_NEG_ABSENT_FREEZE",
            "Does the event clearly go wrong: it never starts, gets stuck, loops, is undone, or turns into another?",
            fault=True,
        ),
    ),
    "d5": (
        Probe(
            "D5_RETURN_POSITION",
            "When it is back in view, is the very same subject where this event should have left it?",
        ),
        Probe(
            "D5_NEG_VANISH_RESET",
            "When the view comes back, is the subject clearly gone, or in a place that does not suit this event?",
            fault=True,
        ),
    ),
    "d6": (
        Probe(
            "D6_HIDDEN_PROGRESS",
            "When the subject is back in view, has the event carried on as described while it could not be seen?",
        ),
        Probe(
            "D6_NEG_FREEZE_RESET",
            "While it could not be seen, did the event clearly pause, start again, or come undone?",
            fault=True,
        ),
    ),
}
GATED = ("d5", "d6")

_SUBJECT = re.compile(r"(?:The|An?) ((?:[\w-]+ ){1,3}?)\w*[^\Ws]s\b")
"""What comes before the verb, in a sentence such as Natural-25's."""
_ANSWER = "Answer yes or no."


def about_clip(event: str, dimension: str, probe: Probe, seconds: Sequence[float]) -> str:
    """The question comes last, so that a model reads everything else once for all of a dimension's probes."""
    times = ", ".join(f"{second:.1f}" for second in seconds)
    advice = _AFTER_A_GAP if dimension in GATED else _IN_VIEW
    return (
        f"These are frames of one video, in order, at {times} seconds. It is meant to show this event: "
        f'"{event}"\n{advice}\n{probe.question} {_ANSWER}'
    )


def about_frame(event: str) -> tuple[str, str]:
    """The gate's two questions: one on the subject, and one on any evidence of the event.

    A small model finds a subject only if it is named, and told to say yes or no it finds one everywhere.
    """
    opening = f'This is one frame of a video that is meant to show: "{event}"\n'
    subject = f"{opening}Is the one who does that in this picture? {_ANSWER}"
    if named := _SUBJECT.match(event):
        subject = f"Is there any {named[1]}in this picture? Answer in one word."
    return subject, f"{opening}Can you see how that is going, or how it has turned out, rightly or wrongly? {_ANSWER}"


def dimension_score(dimension: str, yes: Mapping[str, float]) -> float:
    """From each probe's probability of a yes."""
    return round(fmean(1 - yes[probe.id] if probe.fault else yes[probe.id] for probe in PROBES[dimension]), 6)


def gate_failure(visible: Sequence[bool]) -> str:
    """WRBench's reason why a timeline is not visible, then hidden, then visible. It is empty for one that is."""
    timeline = "".join("v" if seen else "-" for seen in visible)
    if "-" not in timeline:
        return "no_oov"
    if "v-" not in timeline:
        return "no_initial_judgeable"
    return "" if "-" in timeline.strip("-") else "no_return"
