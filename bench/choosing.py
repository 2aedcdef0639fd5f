"""`--only`: choosing some of a benchmark's cases."""

from collections.abc import Collection
from fnmatch import fnmatchcase

from stateworld.core import StateworldError
from stateworld.core.errors import unknown


def patterns_of(only: str | None) -> list[str]:
    return [*filter(None, map(str.strip, (only or "").split(",")))]


def choose(ids: Collection[str], only: str | None, flag: str = "--only") -> list[str]:
    """In their own order. Each id or glob in `only` must match one, and with none they are all chosen."""
    chosen = set[str]()
    for pattern in patterns_of(only):
        if not (found := {id_ for id_ in ids if id_ == pattern or fnmatchcase(id_, pattern)}):
            raise StateworldError(f"{flag}: {unknown('case', pattern, ids)}")
        chosen |= found
    return [id_ for id_ in ids if id_ in chosen or not chosen]
