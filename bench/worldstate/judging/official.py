"""The official protocol: one call, fixed choices, strict parsing and no retry."""

import json
from collections.abc import Sequence
from string import Template

from msgspec import Struct

from stateworld.bench.worldstate.case import UNCLEAR, Ending, Questions
from stateworld.bench.worldstate.judging.templates import Templates
from stateworld.bench.worldstate.verdict import Answers
from stateworld.core import LanguageModel, Message
from stateworld.core.answers import say

YES_OR_NO = ("yes", "no")
_COUNTER_OPTIONS = (*YES_OR_NO, UNCLEAR)
_MOST_TOKENS = 768


class Questionnaire(Struct, frozen=True):
    """All that the judge is told of a clip. It has no hidden value, no rule and no expected answer."""

    templates: Templates
    questions: Questions
    forbidden: Ending


def judge_officially(model: LanguageModel, pictures: Sequence[bytes], asked: Questionnaire) -> Answers | None:
    """None for a reply that cannot be read."""
    return parse_reply(say(model, messages_for(asked, pictures), most_tokens=_MOST_TOKENS), asked.questions)


def messages_for(asked: Questionnaire, pictures: Sequence[bytes]) -> list[Message]:
    templates, questions, forbidden = asked.templates, asked.questions, asked.forbidden
    counter = templates.counter_at_end if forbidden.phrase == forbidden.start else templates.counter
    initial = (f"I{number}. {_posed(text, YES_OR_NO)}" for number, text in enumerate(questions.initial, 1))
    text = Template(templates.user).safe_substitute(
        count=len(pictures),
        initial="\n".join(initial),
        action=_posed(questions.action, YES_OR_NO),
        outcome=_posed(questions.outcome, questions.answers),
        counter=_posed(Template(counter).safe_substitute(phrase=forbidden.phrase), _COUNTER_OPTIONS),
    )
    system = Template(templates.system).safe_substitute()
    return [*([Message("system", system)] if system else []), Message("user", text, tuple(pictures))]


def parse_reply(reply: str, questions: Questions) -> Answers | None:
    """Reads from the first `{` to the last `}`. An answer counts only if it is an option, whatever its case."""
    try:
        data = json.loads(reply[reply.index("{") : reply.rindex("}") + 1])
    except (ValueError, RecursionError):
        return None
    if not isinstance(initial := data.get("initial"), list):
        return None
    count, evidence = len(questions.initial), data.get("evidence")
    return Answers(
        initial=tuple(_option(answer, YES_OR_NO) for answer in [*initial, *[None] * count][:count]),
        action=_option(data.get("action"), YES_OR_NO),
        outcome=_option(data.get("outcome"), questions.answers),
        counter=_option(data.get("counter"), _COUNTER_OPTIONS),
        evidence=evidence.strip().encode(errors="replace").decode() if isinstance(evidence, str) else "",
    )


def _posed(question: str, options: Sequence[str]) -> str:
    return f"{question} Options: " + " / ".join(json.dumps(option, ensure_ascii=False) for option in options)


def _option(answer: object, options: Sequence[str]) -> str | None:
    if not isinstance(answer, str):
        return None
    return next((option for option in options if option.strip().casefold() == answer.strip().casefold()), None)
