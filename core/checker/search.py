"""Breadth-first search of a world's states."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator
from itertools import product

from msgspec import Struct

from stateworld.core.chance import Dice
from stateworld.core.checker.branches import actions_of, every_fall, values_to_try
from stateworld.core.checker.leaks import LeakWatch
from stateworld.core.errors import Refusal
from stateworld.core.game import Action, Observation, Outcome
from stateworld.core.state import State
from stateworld.core.world import admission, settlement
from stateworld.core.world.compiled import World

TURNS_PER_STATE = 30
"""The budget of settled turns for each state in the budget, which bounds wide rolls and many arguments."""

_RULES_IN_A_PLAIN_TURN = 50


class Node(Struct, gc=False):
    """A state, by the likeliest of the shortest ways to it. `observed` ways need an observer to see something."""

    parent: "Node | None"
    action: Action | None
    depth: int
    probability: float
    observed: bool

    @property
    def line(self) -> list[Action]:
        actions, node = [], self
        while node.parent is not None and node.action is not None:
            actions.append(node.action)
            node = node.parent
        return actions[::-1]

    @property
    def merit(self) -> tuple[int, bool, float]:
        return -self.depth, not self.observed, self.probability


class Search:
    """Explores on construction. `exhaustive` says that nothing was left out, by budget or by sampling arguments.

    `refusals` holds, for each broken invariant or fault, the first way to it. Without `voices`, it plays as one
    who has no model must.
    """

    def __init__(self, world: World, budget: int, *, voices: bool = True) -> None:
        self.world = world
        self._voices = voices
        self.nodes: list[Node] = []
        self.endings: dict[str, Node] = {}
        self.fired: set[str] = set()
        self.refusals: dict[str, tuple[Refusal, Node]] = {}
        self.leaks = LeakWatch(world)
        self.sampled: set[str] = set()
        self.out_of_budget = False
        self._budget, self._turns_left = budget, budget * TURNS_PER_STATE
        self._identify = _identifier(world)
        self._cost_of_a_turn = 1 + sum(len(rule.each or ()) + 1 for rule in world.rules) // _RULES_IN_A_PLAIN_TURN
        self._indices: dict[tuple[Hashable, Hashable], int] = {}
        self._sources: list[list[int]] = []
        self._open: deque[tuple[int, State]] = deque()
        self._final: dict[int, str] = {}
        self._explore()

    @property
    def exhaustive(self) -> bool:
        return not self.out_of_budget and not self.sampled

    @property
    def state_count(self) -> int:
        return len({state for state, _ in self._indices})

    def dead_ends(self) -> list[Node]:
        """States from which no ending can be reached, nearest first. Any that leads past the budget is not."""
        if self.sampled:
            return []
        alive = {*self._final, *(index for index, _ in self._open)}
        pending = list(alive)
        while pending:
            fresh = set(self._sources[pending.pop()]) - alive
            alive |= fresh
            pending += fresh
        return [node for index, node in enumerate(self.nodes) if index not in alive]

    def _explore(self) -> None:
        self._reach(self.world.start, Node(None, None, 0, 1.0, False), None)
        while self._open and not self.out_of_budget:
            self._expand(*self._open[0])
            if not self.out_of_budget:
                self._open.popleft()
        for index, ending in self._final.items():
            if ending not in self.endings or self.nodes[index].merit > self.endings[ending].merit:
                self.endings[ending] = self.nodes[index]

    def _expand(self, index: int, state: State) -> None:
        here = self.nodes[index]
        for action, outcome, probability in self._turns(here, state):
            self.fired.update(step.rule for step in outcome.steps)
            for after, observed in self._sightings(outcome):
                node = Node(here, action, here.depth + 1, here.probability * probability, here.observed or observed)
                self._reach(after, node, index)
                if not self._spend():
                    return

    def _turns(self, here: Node, state: State) -> Iterator[tuple[Action, Outcome, float]]:
        try:
            offers = settlement.offered(self.world, state)
        except Refusal as fault:
            self._note(fault, here)
            return
        for offer in (offer for offer in offers if self._voices or not offer.voice):
            actions, is_all = actions_of(offer)
            if not is_all:
                self.sampled.add(f"the arguments of {offer.action.id}")
            for action in actions:
                for result, probability in every_fall(self._settler(state, action)):
                    if isinstance(result, Outcome):
                        yield action, result, probability
                        continue
                    self._note(
                        result, Node(here, action, here.depth + 1, here.probability * probability, here.observed)
                    )
                    if not self._spend():
                        return

    def _settler(self, state: State, action: Action) -> Callable[[Dice], Outcome | Refusal]:
        def settle(dice: Dice) -> Outcome | Refusal:
            try:
                return settlement.settle(self.world, state, action, dice, self.leaks.on_masked)
            except Refusal as refusal:
                return refusal

        return settle

    def _sightings(self, outcome: Outcome) -> Iterator[tuple[State, bool]]:
        """The outcome's state, then each state that an observation could make of it."""
        yield outcome.state, False
        if not self.world.observed or outcome.state.ending is not None:
            return
        choices = []
        for key, domain in self.world.observed.items():
            values, is_all = values_to_try(domain)
            choices.append(values)
            if not is_all:
                self.sampled.add(f"observations of {key}")
        for values in product(*choices):
            seen = Observation(dict(zip(self.world.observed, values, strict=True)))
            yield admission.admit(self.world, outcome, seen).state, True

    def _reach(self, state: State, node: Node, source: int | None) -> None:
        # Two states that play alike can show different things, and what is shown can leak, fail or be observed.
        sight_matters = self.world.watched or self.world.display_may_fault or self.world.observed
        identity = self._identify(state), _sight(state) if sight_matters else None
        index = self._indices.get(identity)
        if index is None:
            if len(self.nodes) >= self._budget:
                self.out_of_budget = True
                return
            index = self._indices[identity] = len(self.nodes)
            self.nodes.append(node)
            self._sources.append([])
            if state.ending is None:
                self._open.append((index, state))
            else:
                self._final[index] = state.ending
            try:
                self.leaks.inspect(state)
            except Refusal as fault:
                self._note(fault, node)
        elif node.merit > self.nodes[index].merit:
            self.nodes[index] = node
        if source is not None and self._sources[index][-1:] != [source]:
            self._sources[index].append(source)

    def _note(self, refusal: Refusal, node: Node) -> None:
        if isinstance(refusal, settlement.BrokenInvariant):
            self.refusals.setdefault(refusal.invariant.id, (refusal, node))
        elif refusal.code == "fault":
            self.refusals.setdefault(refusal.message, (refusal, node))

    def _spend(self) -> bool:
        self._turns_left -= self._cost_of_a_turn
        self.out_of_budget |= self._turns_left < 0
        return not self.out_of_budget


def _sight(state: State) -> Hashable:
    return state.scene.camera, tuple((b.place, b.visible, b.attached_to) for b in state.scene.bodies.values())


def _identifier(world: World) -> Callable[[State], Hashable]:
    """What tells states apart: the ledger less its text, the timers, and what is read of the turn and the scene."""
    keys = [key for key, field in world.fields.items() if field.domain.type != "text"]
    reads_turn, reads_boxes, reads_places = (what in world.reads for what in ("turn", "scene", "place"))

    def identify(state: State) -> Hashable:
        bodies = state.scene.bodies.values()
        return (
            tuple([state.ledger[key] for key in keys]),
            state.ending,
            tuple(sorted(state.timers.items())),
            reads_turn and state.turn,
            tuple(bodies) if reads_boxes else reads_places and tuple((b.place, b.attached_to) for b in bodies),
        )

    return identify
