"""Reading a run: its states, scripts and clips. Any number of readers can look at a run that is being played."""

from os import PathLike
from pathlib import Path

from stateworld.core.errors import StateworldError
from stateworld.core.game import GameRuntime, Observation, Outcome, Verdict
from stateworld.core.rendering.protocols import Clip
from stateworld.core.rendering.script import VisualScript, write_script
from stateworld.core.runs.changes import to_outcome
from stateworld.core.runs.folder import clip_path, game_of, inside, load_history
from stateworld.core.runs.history import OPENING, History
from stateworld.core.runs.records import Observed, Take, Turn
from stateworld.core.runs.revision import require_fit
from stateworld.core.state import State, Value
from stateworld.core.view import Sight, View
from stateworld.core.world.compiled import World
from stateworld.core.world.game import WorldGame


class Recording:
    """A run as it is on disk. Turns go by id: 0 is the opening, and ids equal turn numbers until the run branches."""

    def __init__(self, folder: Path, game: GameRuntime, history: History) -> None:
        self.folder, self.game = folder, game
        self._history = history
        self._turns_read = len(history.turns)

    @staticmethod
    def read(
        folder: str | PathLike[str], game: GameRuntime | None = None, *, language: str | None = None
    ) -> "Recording":
        """Opens a run to look at. `game` is needed only for one written in Python that is not installed."""
        history = load_history(Path(folder)).history
        return Recording(
            Path(folder), game or game_of(Path(folder), history.start, history.revision, language), history
        )

    @property
    def seed(self) -> int:
        return self._history.start.seed

    @property
    def overrides(self) -> dict[str, Value]:
        """The fields that were set at the start."""
        return dict(self._history.start.overrides)

    @property
    def head(self) -> int:
        """The id of the turn that play goes on from."""
        return self._history.head

    @property
    def turns(self) -> list[Turn]:
        """The turns that lead to the head, from the first."""
        return self.line(self.head)

    @property
    def turn_ids(self) -> list[int]:
        """Of every turn on any branch, in the order of play."""
        return sorted(self._history.turns)

    def observation(self, turn_id: int) -> Observed | None:
        return self._history.observations.get(turn_id)

    def line(self, turn_id: int) -> list[Turn]:
        """The turns that lead to any turn, from the first to that one."""
        return self._history.line(turn_id)

    def turn(self, turn_id: int) -> Turn:
        if turn_id not in self._history.turns:
            raise StateworldError(f"the run has no turn with the id {turn_id}")
        return self._history.turns[turn_id]

    def turn_after(self, turn_id: int) -> int | None:
        """The id of the next turn on the branch that was last played, undone or not."""
        return self._history.turn_after(turn_id)

    def state_after(self, turn_id: int) -> State:
        """The whole state, hidden fields included, once a turn and its observation are over."""
        state = self._history.state_after(self.turn(turn_id).id if turn_id != OPENING else OPENING)
        if world := self._world_to_fit(turn_id):
            require_fit(world, state)
        return state

    def view_after(self, turn_id: int) -> View:
        return self.game.view(self.state_after(turn_id))

    def script(self, turn_id: int) -> VisualScript:
        return write_script(self.game, *self._settled(turn_id))

    def sights(self, turn_id: int) -> tuple[Sight, ...]:
        """What a clip of the turn could tell, as the turn was settled."""
        return self.game.view(self._settled(turn_id)[1].state).sights

    def judge(self, turn_id: int, observation: Observation) -> tuple[Verdict, ...]:
        """What the rules would make of an observation of a turn. Nothing changes."""
        return self.game.admit(*self._settled(turn_id), observation).verdicts

    def take(self, turn_id: int, *, retakes: bool = True) -> Take | None:
        """The record of a turn's newest take. A benchmark must leave out `retakes`, which an observer has chosen."""
        return (self._history.takes if retakes else self._history.unchosen_takes).get(turn_id)

    def next_take(self, turn_id: int) -> int:
        """The number of a turn's next clip."""
        newest = self.take(turn_id)
        return newest.take + 1 if newest else 1

    def clip(self, turn_id: int, *, retakes: bool = True) -> Clip | None:
        """The newest take of a turn, if there is one and its file is still there."""
        take = self.take(turn_id, retakes=retakes)
        if take is None or not (path := clip_path(self.folder, turn_id, take.take)).is_file():
            return None
        last_frame = inside(path.parent, path.with_suffix(".png").name)
        return Clip(path, last_frame if last_frame.is_file() else None, take.notes)

    def _settled(self, turn_id: int) -> tuple[State, Outcome]:
        """The state before a turn, and its outcome as journalled."""
        if turn_id == OPENING:
            opening = self.state_after(OPENING)
            return opening, Outcome(opening)
        turn = self.turn(turn_id)
        before = self.state_after(turn.parent)
        outcome = to_outcome(before, turn)
        if world := self._world_to_fit(turn_id):
            require_fit(world, outcome.state)
            for step in outcome.steps:
                require_fit(world, step.state, mid_turn=True)
        return before, outcome

    def _world_to_fit(self, turn_id: int) -> World | None:
        """A turn that was read from disk may be from an older world, or forged. One that was played just now fits."""
        return self.game.world if turn_id <= self._turns_read and isinstance(self.game, WorldGame) else None
