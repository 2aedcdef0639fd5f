"""What `stateworld check` reports. These structs are its JSON output."""

from typing import Literal

from msgspec import UNSET, Struct, UnsetType


class Problem(Struct, frozen=True):
    level: Literal["error", "warning"]
    line: int | None
    message: str


class EndingReport(Struct, frozen=True, omit_defaults=True):
    """`reachable` is None when that is unknown.

    `seed` is there when the line needs luck, and None if no seed that was tried has it. A `sampled` line was found by
    random play, so a shorter one may exist. One that `needs_observer` passes a state that only an observation makes.
    One that `needs_model` has an action with a `voice`, and is given only if no line without one was found.
    """

    reachable: bool | None
    shortest: list[str] | None
    seed: int | UnsetType | None = UNSET
    sampled: bool = False
    needs_observer: bool = False
    needs_model: bool = False


class Findings(Struct, frozen=True):
    """`ok` means that no problem is an error."""

    ok: bool
    states: int
    exhaustive: bool
    endings: dict[str, EndingReport]
    problems: list[Problem]
