"""Workers that do tasks, wherever they are."""

from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from stateworld.bench.running.task import Task


class Returned(Struct, frozen=True):
    """A task that is no longer in a worker's hands. If it succeeded, its files are under its folder's `kept`.

    With a `problem`: `lost` means that its worker died, and `fatal` that no other task would fare better.
    """

    task: Task[Any]
    result: object = None
    problem: str = ""
    lost: bool = False
    fatal: bool = False


class Crew(Protocol):
    @property
    def has_room(self) -> bool:
        """Whether a worker is free."""

    @property
    def doing(self) -> str:
        """What a worker last said of its task, if anything."""

    def give(self, task: Task[Any], folder: Path) -> None:
        """Starts a task, whose files are to end up in `folder` on this machine."""

    def wait(self, seconds: float) -> list[Returned]:
        """The tasks that have come back, as soon as there are any."""

    def dismiss(self) -> None:
        """Stops every worker."""
