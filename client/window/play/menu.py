"""From a list of offers to one action: pick what to do, then each of its arguments, then fill in what it asks."""

from collections.abc import Callable, Hashable, Iterable, Sequence

from msgspec import Struct

from stateworld.client.window.form import Form
from stateworld.client.wording import capitalised
from stateworld.core.game import Action, Offer


class Choice(Struct, frozen=True):
    """One line of a menu, and the offers that it leaves open. One with `options` leads to those instead."""

    id: str
    label: str
    detail: str
    offers: tuple[Offer, ...]
    options: tuple["Choice", ...] = ()

    @property
    def leads_on(self) -> bool:
        """Whether more has to be picked or typed before there is an action."""
        return len(self.offers) != 1 or bool(self.offers[0].asks)


class Menu:
    """The choices open to the player. `trail` holds those made so far; `form` is set once only typing is left."""

    def __init__(self, offers: Sequence[Offer]) -> None:
        self._actions = [_action_choice(group) for group in _grouped(offers, lambda offer: offer.action.id)]
        self.trail: list[Choice] = []
        self.choices = self._actions
        self.form: Form | None = None

    def choose(self, choice: Choice) -> Action | None:
        """The action, if this choice settles it. Otherwise the menu moves on to the next question."""
        if not choice.leads_on:
            return choice.offers[0].action
        self.trail.append(choice)
        self._open_page()
        return None

    def put(self, question: str, options: Sequence[Choice]) -> None:
        """Opens a page of choices that did not come from the list of actions."""
        self.trail = []
        self.choose(Choice("question", question, "", (), tuple(options)))

    def ask(self, offer: Offer) -> None:
        """Opens the form for an offer's `asks`."""
        self.trail = []
        self.choose(Choice(offer.action.id, offer.label, "", (offer,)))

    def back(self) -> Choice | None:
        """Takes back the last choice, and returns it."""
        if not self.trail:
            return None
        undone = self.trail.pop()
        self._open_page()
        return undone

    def _open_page(self) -> None:
        self.form = None
        if not self.trail:
            self.choices = self._actions
        elif self.trail[-1].options:
            self.choices = list(self.trail[-1].options)
        elif len(offers := self.trail[-1].offers) == 1:
            self.choices, self.form = [], Form(offers[0])
        else:
            self.choices = _argument_choices(offers, self.trail[-1].id)


def _grouped(offers: Iterable[Offer], key: Callable[[Offer], Hashable]) -> list[tuple[Offer, ...]]:
    groups: dict[Hashable, list[Offer]] = {}
    for offer in offers:
        groups.setdefault(key(offer), []).append(offer)
    return [tuple(group) for group in groups.values()]


def _action_choice(offers: tuple[Offer, ...]) -> Choice:
    first = offers[0]
    same_label = all(offer.label == first.label for offer in offers)
    label = first.label if same_label else capitalised(first.action.id.replace("_", " "))
    description = first.description if all(offer.description == first.description for offer in offers) else ""
    return Choice(first.action.id, label, _joined([*_settled(offers).values(), description]), offers)


def _argument_choices(offers: tuple[Offer, ...], parent: str) -> list[Choice]:
    """A choice for each value of the first argument on which the offers differ."""
    names = dict.fromkeys(name for offer in offers for name in offer.action.args)
    name = next((name for name in names if len({offer.action.args.get(name) for offer in offers}) > 1), None)
    if name is None:
        return [Choice(f"{parent}/{index}", offer.label, "", (offer,)) for index, offer in enumerate(offers)]
    known = {name, *_settled(offers)}
    choices = []
    for index, group in enumerate(_grouped(offers, lambda offer: offer.action.args.get(name))):
        implied = [words for other, words in _settled(group).items() if other not in known]
        label = group[0].picked.get(name) or str(group[0].action.args.get(name, group[0].label))
        choices.append(Choice(f"{parent}/{index}", capitalised(label), _joined(implied), group))
    return choices


def _settled(offers: tuple[Offer, ...]) -> dict[str, str]:
    """The arguments, in words, on which all the offers agree."""
    first = offers[0].picked
    return {name: words for name, words in first.items() if all(offer.picked.get(name) == words for offer in offers)}


def _joined(phrases: Iterable[str]) -> str:
    return " · ".join(capitalised(phrase) for phrase in phrases if phrase)
