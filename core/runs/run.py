"""The turn loop. Each change is journalled first and takes effect second, so what was reported is never lost."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from stateworld.core import log
from stateworld.core.errors import StateworldError, quote, writing
from stateworld.core.game import Action, GameRuntime, Observation, Offer, Verdict
from stateworld.core.notation import spell_action
from stateworld.core.runs import folder as layout
from stateworld.core.runs.changes import difference, to_turn
from stateworld.core.runs.history import OPENING, History
from stateworld.core.runs.journal import JournalWriter, read_journal
from stateworld.core.runs.recording import Recording
from stateworld.core.runs.records import FORMAT, Moved, Observed, Record, Revised, Start, Take, Turn
from stateworld.core.runs.revision import additions
from stateworld.core.runs.verify import verify_run
from stateworld.core.state import State, Value
from stateworld.core.view import View
from stateworld.core.world.game import WorldGame


class Run(Recording):
    """A run that this process alone may write. Make one with `start` or `resume`, and close it or use it in `with`.

    `state`, `view` and `offers` are those at the head.
    """

    state: State
    view: View
    offers: Sequence[Offer]

    def __init__(
        self, folder: Path, game: GameRuntime, history: History, journal: JournalWriter, held: ExitStack
    ) -> None:
        super().__init__(folder, game, history)
        self._journal = journal
        self.state, self.view, self.offers = self._look_at(self.state_after(self.head))
        self._held = held.pop_all()

    @classmethod
    def start(
        cls, folder: str | PathLike[str], game: GameRuntime, seed: int = 0, overrides: Mapping[str, Value] | None = None
    ) -> Self:
        """Begins a run in a new or empty folder. If it is closed before any turn is played, it leaves nothing there."""
        folder, overrides = Path(folder), dict(overrides or {})
        if not -(2**63) <= seed < 2**63:
            raise StateworldError(f"the seed {quote(seed)} does not fit in 64 bits")
        state = game.initial(overrides)
        with ExitStack() as held, writing(f"the run in {folder}"):
            _require_vacant(folder)
            if not folder.exists():
                folder.mkdir(parents=True, exist_ok=True)
                held.callback(_remove_if_empty, folder)
            held.enter_context(_locked(folder))
            _require_vacant(folder)
            held.callback(_clear_if_unplayed, folder)
            journal = JournalWriter(folder / layout.JOURNAL)
            held.callback(journal.close)
            start = Start(FORMAT, game.info.id, game.version, seed, state, overrides, layout.freeze(folder, game))
            journal.append(start)
            return cls(folder, game, History(start), journal, held)

    @classmethod
    def resume(
        cls, folder: str | PathLike[str], game: GameRuntime | None = None, *, language: str | None = None
    ) -> Self:
        """Continues a run on its frozen world or installed game, or moves it to another `game` if it fits."""
        folder = Path(folder)
        path = layout.journal_of(folder)
        with ExitStack() as held, writing(f"the run in {folder}"):
            held.enter_context(_locked(folder))
            loaded = layout.load_history(folder)
            history = loaded.history
            game = game or layout.game_of(folder, history.start, history.revision, language)
            revision = _revision(folder, history, game) if game.version != history.revision.version else None
            if loaded.torn:
                log.warning(f"{path}:{loaded.torn.number} was cut short before its turn was reported, and is dropped")
            journal = JournalWriter(path, loaded.last)
            held.callback(journal.close)
            if revision:
                journal.append(revision)
                history.add(revision)
            return cls(folder, game, history, journal, held)

    def act(self, action: Action) -> Turn:
        """Settles and journals a turn, or raises Refusal. Repeating an undone action goes back to that same turn."""
        outcome = self.game.settle(self.state, action, self.seed)
        if repeat := self.repeat_of(action):
            self.go_to(repeat.id)
            return repeat
        turn = to_turn(len(self._history.turns) + 1, self.head, action, self.state, outcome)
        self._commit(turn, outcome.state)
        log.info("turn settled", turn=turn.number, action=spell_action(action), rules=turn.rules)
        return turn

    def repeat_of(self, action: Action) -> Turn | None:
        """The undone turn that playing this action would go back to."""
        return self._history.repeat_of(action)

    def undo(self) -> bool:
        """Steps back a turn, if there is one."""
        if self.head == OPENING:
            return False
        self.go_to(self.turn(self.head).parent)
        return True

    def redo(self) -> bool:
        """Steps forward along the branch that was last played, if it goes on."""
        target = self.turn_after(self.head)
        if target is not None:
            self.go_to(target)
        return target is not None

    def go_to(self, turn_id: int) -> None:
        """Makes any turn the head. The next action starts a branch there, and the other turns are kept."""
        if turn_id != self.head:
            self._commit(Moved(turn_id), self.state_after(turn_id))

    def observe(self, turn_id: int, observation: Observation) -> tuple[Verdict, ...]:
        """Puts an observation of a turn to the rules. A turn's second, or one after the next action, is late."""
        before, outcome = self._settled(self.turn(turn_id).id)
        if not self._history.can_observe(turn_id):
            verdicts = tuple(Verdict(key, "late") for key in observation.values)
            self._commit(Observed(turn_id, observation, verdicts, late=True))
            return verdicts
        admission = self.game.admit(before, outcome, observation)
        record = Observed(turn_id, observation, admission.verdicts, difference(outcome.state, admission.state))
        self._commit(record, admission.state if turn_id == self.head else None)
        return admission.verdicts

    def is_observed(self, turn_id: int) -> bool:
        return self.observation(turn_id) is not None

    def record_take(self, turn: int, take: int, backend: str, **details: Any) -> None:
        """Notes a finished clip, with any more of a Take's fields. No state changes."""
        self._commit(Take(turn, take, backend, **details))

    def close(self) -> None:
        self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _commit(self, record: Record, state: State | None = None) -> None:
        # A state that cannot be shown, through a fault in a pose or a guard, is refused before it is saved.
        seen = None if state is None else self._look_at(state)
        self._journal.append(record)
        self._history.add(record)
        if seen is not None:
            self.state, self.view, self.offers = seen

    def _look_at(self, state: State) -> tuple[State, View, Sequence[Offer]]:
        return state, self.game.view(state), self.game.offered(state)


def _revision(folder: Path, history: History, game: GameRuntime) -> Revised:
    """The record that moves a run to `game`. Raises StateworldError, with nothing written, if it cannot move."""
    try:
        if game.info.id != history.start.game:
            raise StateworldError(f"it is a run of {quote(history.start.game)}, not of {quote(game.info.id)}")
        if isinstance(game, WorldGame):
            added = additions(game, history.state_after(history.head))
            return Revised(game.version, layout.freeze(folder, game), added)
        if found := verify_run(folder, game).difference:
            raise StateworldError(f"version {game.version} of the game plays it differently: {found}")
    except StateworldError as error:
        raise StateworldError(f"cannot resume {folder}, which is unchanged: {error}") from None
    return Revised(game.version)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system drops the lock when its process dies, so a crash never leaves a run shut."""
    lock = FileLock(layout.inside(folder, layout.LOCK), thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise StateworldError(f"{folder} is open in another stateworld. Close that one first.") from None
    try:
        yield
    finally:
        lock.release()


def _require_vacant(folder: Path) -> None:
    """A folder is vacant if it is empty, or holds only a run that was stopped before its journal's first line."""
    names = {path.name for path in folder.iterdir()} - {layout.LOCK} if folder.exists() else set()
    if layout.JOURNAL in names:
        if layout.journal_of(folder).stat().st_size or not names.issubset({layout.JOURNAL, layout.WORLDS}):
            raise StateworldError(f"{folder} holds a run already. Continue it with --resume, or choose another folder.")
    elif names:
        raise StateworldError(f"{folder} is not empty. Choose a new or empty folder for the run.")


def _clear_if_unplayed(folder: Path) -> None:
    journal = folder / layout.JOURNAL
    if not journal.exists() or any(isinstance(line.record, Turn) for line in read_journal(journal)):
        return
    journal.unlink()
    for name in (layout.CLIPS, layout.WORLDS):
        shutil.rmtree(folder / name, ignore_errors=True)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        if not (folder / layout.JOURNAL).exists():
            (folder / layout.LOCK).unlink(missing_ok=True)
            folder.rmdir()
