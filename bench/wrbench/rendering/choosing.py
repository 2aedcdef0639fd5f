"""A run's setup, from its flags and from how it was rendered before."""

from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from stateworld.bench.wrbench.manifest import VIDEOS, Setup, has_videos, read_setup
from stateworld.core import StateworldError
from stateworld.core.errors import quote
from stateworld.core.flags import load_environment
from stateworld.core.host import NO_BACKEND
from stateworld.core.settings import Settings


def choose_setup(run: Path, backend: str | None, size: str | None, **flags: Any) -> tuple[Setup, Settings]:
    """A flag that is None was not given. A run that has videos goes on as it began, and refuses any other way."""
    earlier = None
    if has_videos(run):
        if (earlier := read_setup(run)) is None:
            raise StateworldError(f"{run / VIDEOS} has videos from elsewhere, which are kept. Render in a new folder.")
        backend, size = backend or earlier.backend, size or _spell(earlier.size)
    _, settings = load_environment(backend=backend, size=size)
    if settings.backend == NO_BACKEND:
        raise StateworldError("rendering needs a backend. Name one with --backend; `stateworld plugins` lists them.")
    weights = str(settings.options_for(settings.backend).get("model", ""))
    given = {key: flag for key, flag in flags.items() if flag is not None}
    usual = earlier or Setup(settings.backend, settings.size)
    setup = replace(usual, backend=settings.backend, size=settings.size, weights=weights, **given)
    if earlier is not None and setup != earlier:
        key, was = next((key, was) for key, was in asdict(earlier).items() if getattr(setup, key) != was)
        raise StateworldError(
            f"{run} has videos whose {key} is {quote(_spell(was))}, not {quote(_spell(getattr(setup, key)))}, "
            "and one run cannot mix them. Write the requests to a new folder, and render that."
        )
    if setup.condition == "plain" and (setup.control, setup.horizon) != ("none", "rolls"):
        raise StateworldError("--control and --horizon change the clay scene, and the plain condition has none")
    return setup, settings


def _spell(value: object) -> str:
    return "x".join(map(str, value)) if isinstance(value, tuple) else str(value)
