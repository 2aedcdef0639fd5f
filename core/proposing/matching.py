"""Matching a typed line against the offers' own words. It needs no model, and is sure only when it cannot be wrong."""

import re
from collections.abc import Iterable, Sequence, Set

from msgspec import Struct

from stateworld.core.game import Action, Offer, Parameter
from stateworld.core.language.domain import Mistake, domain_of
from stateworld.core.proposing.results import Candidate, Declined, Notice, Unsure
from stateworld.core.proposing.words import NOT, SLIP, likeness, words_in
from stateworld.core.state import Value

MOST_CANDIDATES = 9
_LEAST_SCORE = 0.3
_LEAST_SHARE = 0.4
"""Of a label, for a line to stand for it: "open it" does for "Open the chest"."""
_CLOSE_BEHIND = 0.8
_QUOTED = re.compile(r"""["“「『](.+)["”」』]|(?<!\w)'(.+)'(?!\w)""", re.S)
_AFTER_COLON = re.compile(r"[:\uff1a](?!\d)\s*(.+)", re.S)
_SAYING = re.compile(r"\A(?:(?:I )?say\s+|我?说(?=[:\uff1a\s]))[:\uff1a\s]*", re.I)


class Match(Struct, frozen=True):
    """How well a line fits a candidate, from 0 to 1.

    `sure`: it names the action and each picked argument. `exact`: it also says nothing else.
    `negated`: one of them says "not", and the other does not.
    """

    candidate: Candidate
    score: float
    sure: bool = False
    exact: bool = False
    negated: bool = False


class _Found(Struct, frozen=True):
    """A phrase in a line: the `share` of it that is there, and where. It is `led` if its first word is."""

    share: float = 0.0
    places: frozenset[int] = frozenset()
    led: bool = False
    whole: bool = False
    denies: bool = False


class _Line:
    """A typed line, and what is known so far of where other words are in it."""

    def __init__(self, text: str, offers: Sequence[Offer]) -> None:
        self.text, self.words = text, words_in(text)
        self.meant = {index for index, word in enumerate(self.words) if not word.filler}
        self.denials = {index for index, word in enumerate(self.words) if word.text == NOT}
        phrases = {phrase for offer in offers for group in _phrases(offer) for phrase in group}
        self._known = {word.text for phrase in phrases for word in words_in(phrase)}
        self._places: dict[str, list[tuple[float, int]]] = {}

    def find(self, phrase: str, taken: Set[int] = frozenset()) -> _Found:
        words = [word for word in words_in(phrase) if not word.filler] or words_in(phrase)
        if not words:
            return _Found()
        places: set[int] = set()
        fits = []
        for word in words:
            free = (pair for pair in self._places_of(word.text) if pair[1] not in taken and pair[1] not in places)
            fit, place = next(free, (0.0, None))
            fits.append(fit)
            places.update(() if place is None else (place,))
        # A Chinese verb is often two characters, either of which can stand for it.
        led = max(fits[: 2 if words[0].is_unspaced else 1]) >= SLIP
        denies = any(word.text == NOT for word in words)
        return _Found(sum(fits) / len(fits), frozenset(places), led, min(fits) >= SLIP, denies)

    def best(self, phrases: Iterable[str], taken: Set[int] = frozenset()) -> _Found:
        found = (self.find(phrase, taken) for phrase in phrases)
        return max(found, key=lambda each: (each.share, len(each.places)), default=_Found())

    def is_doubtful(self, place: int, phrases: Iterable[str]) -> bool:
        """Whether a word is only near to one of the phrases', as "kick" is to "pick"."""
        typed = self.words[place].text
        return all(likeness(typed, word.text) < SLIP for phrase in phrases for word in words_in(phrase))

    def _places_of(self, known: str) -> list[tuple[float, int]]:
        if known not in self._places:
            # A word that the game uses elsewhere is no slip for this one, and neither is a filler.
            fits = (
                (
                    float(word.text == known)
                    if word.text in self._known or word.filler
                    else likeness(word.text, known),
                    i,
                )
                for i, word in enumerate(self.words)
            )
            self._places[known] = sorted((pair for pair in fits if pair[0]), key=lambda pair: -pair[0])
        return self._places[known]


def match_line(text: str, offers: Sequence[Offer]) -> list[Match]:
    """A match for each offer, the best first."""
    line = _Line(text, offers)
    return sorted((_match(line, offer) for offer in offers), key=lambda match: -match.score)


def sure_of(matches: Sequence[Match]) -> Match | None:
    """The one match that the line must mean, if there is one."""
    sure = [match for match in matches if match.exact] or [match for match in matches if match.sure]
    # "Wait" is all of one label and half of "Wait for dawn". A whole label wins, and nothing else does.
    whole = [match for match in sure if match.score == 1]
    chosen = whole or sure
    return chosen[0] if len(chosen) == 1 and chosen[0].score == matches[0].score else None


def decide(matches: Sequence[Match]) -> Candidate | Unsure | Declined:
    """What to make of a line from its words alone."""
    if sure := sure_of(matches):
        return sure.candidate
    near = [match for match in matches if match.score >= max(_LEAST_SCORE, matches[0].score * _CLOSE_BEHIND)]
    if wanted := [match.candidate for match in near if not match.negated]:
        return Unsure(tuple(wanted[:MOST_CANDIDATES]))
    return Declined(Notice("negated" if near else "unknown"))


def open_text(offer: Offer) -> Parameter | None:
    """The argument that takes a whole line, if a model answers this offer and it has just one."""
    texts = [ask for ask in offer.asks if ask.type == "text"]
    return texts[0] if offer.voice and len(texts) == 1 else None


def takes_speech(offer: Offer) -> bool:
    return open_text(offer) is not None and not offer.improvised


def is_speech(text: str) -> bool:
    """Whether a line is in quotes or starts with "say", and so is no command, whatever its words."""
    return bool(_QUOTED.fullmatch(text) or _SAYING.match(text))


def _phrases(offer: Offer) -> list[tuple[str, ...]]:
    """The action's names, then the names of each picked argument."""
    arguments = (
        (offer.picked.get(name, ""), *offer.picked_aliases.get(name, ()), str(value))
        for name, value in offer.action.args.items()
    )
    return [(offer.label, *offer.aliases, offer.action.id), *arguments]


def _match(line: _Line, offer: Offer) -> Match:
    names, *arguments = phrases = _phrases(offer)
    picked: list[_Found] = []
    taken: set[int] = set()
    for argument in arguments:
        picked.append(line.best(argument, taken))
        taken |= picked[-1].places
    found = [line.find(name, taken) for name in names]
    named = max(found, key=lambda each: (each.share, len(each.places)))
    used = taken.union(*(each.places for each in found))
    typed, filled = _typed_arguments(line, offer, used)
    spare = line.meant - used - filled
    explained = 1 - len(spare) / len(line.meant) if line.meant else float(bool(used))
    shares = [named.share, *(each.share for each in picked)]
    score = (explained + sum(shares) / len(shares)) / 2 if used - line.denials or named.whole else 0.0
    denied = line.denials - filled
    negated = bool(denied - used) or (not denied and any(each.denies for each in (named, *picked) if each.places))
    candidate = Candidate(offer, Action(offer.action.id, {**offer.action.args, **typed}))
    is_question = line.text.endswith(("?", "\uff1f", "吗")) and not filled and not offer.label.endswith(("?", "\uff1f"))
    doubtful = any(line.is_doubtful(place, (name for group in phrases for name in group)) for place in used)
    if negated or is_question or doubtful or not all(each.places for each in picked):
        return Match(candidate, score, negated=negated)
    if open_text(offer):  # Any line could be its text, so the words that name it prove little.
        return Match(candidate, score, sure=named.whole)
    exact = not spare and any(each.led and each.share >= _LEAST_SHARE for each in found)
    has_spare_number = any(line.words[place].number is not None for place in spare)
    in_full = all(each.whole for each in (named, *picked)) and explained > 0.5 and not has_spare_number
    return Match(candidate, score, exact or in_full, exact)


def _typed_arguments(line: _Line, offer: Offer, used: Set[int]) -> tuple[dict[str, Value], set[int]]:
    """The values that the line gives for the offer's `asks`, and the places of their words."""
    if whole := open_text(offer):
        return {whole.name: line.text if offer.improvised else _spoken(line.text)}, set()
    values: dict[str, Value] = {}
    filled: set[int] = set()
    for ask in sorted(offer.asks, key=lambda ask: ask.type == "text"):
        value, places = _value_for(line, ask, used | filled)
        filled |= places
        try:
            values[ask.name] = domain_of(ask).fit(value)
        except Mistake:
            continue  # The player is asked for it.
    return values, filled


def _value_for(line: _Line, ask: Parameter, taken: Set[int]) -> tuple[object, set[int]]:
    if ask.type in ("int", "float"):
        for place, word in enumerate(line.words):
            if word.number is not None and place not in taken:
                return int(word.number) if word.number == int(word.number) else word.number, {place}
        return None, set()
    if ask.type == "text":
        # It is whatever follows the words that the line opens with.
        first = min(line.meant - taken, default=len(line.words))
        opening = max((place for place in taken if place < first), default=None)
        if opening is None:
            return None, set()
        rest = line.text[line.words[opening].end :].strip(" \t,\uff0c")
        return _spoken(rest) or None, set(range(opening + 1, len(line.words)))
    found = {value: each.places for value in ask.values if (each := line.find(value, taken)).whole}
    if not found or (ask.type != "set" and len(found) > 1):
        return None, set()
    joints = {place for place, word in enumerate(line.words) if word.text in ("and", "和")}
    return tuple(found) if ask.type == "set" else next(iter(found)), joints.union(*found.values())


def _spoken(text: str) -> str:
    """The words alone, out of `say hello`, `"hello"` or `: hello`."""
    text = _SAYING.sub("", text)
    if found := _QUOTED.fullmatch(text) or _AFTER_COLON.fullmatch(text):
        return next(filter(None, found.groups())).strip()
    return text
