"""Where a file may be written, and putting it there whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from stateworld.core.errors import StateworldError, writing
from stateworld.core.runs.folder import CLIPS, JOURNAL, LOCK, WORLDS


def real_path(path: Path) -> Path:
    """Where a path leads, through any links. Unlike `Path.resolve`, it never raises on a loop of them."""
    return Path(os.path.realpath(path))


def check_destination(path: Path) -> None:
    """Raises StateworldError if a file cannot go here, or would take the place of one that a run keeps."""
    real = real_path(path)
    with writing(path):
        if path.is_symlink():  # One in a stranger's run or world could lead to any of the user's files.
            raise StateworldError(f"cannot write {path}: it is a link. Remove it, or name the file that it leads to.")
        if real.exists() and not real.is_file():
            raise StateworldError(f"cannot write {path}: it is not an ordinary file. Name one.")
        nearest = next(folder for folder in real.parents if folder.exists())
        if not nearest.is_dir():
            raise StateworldError(f"cannot write {path}: {nearest} is not a folder")
        if not os.access(nearest, os.W_OK):
            raise StateworldError(f"cannot write {path}: {nearest} is read-only")
        for entry in (real, *real.parents):
            # Some file systems ignore case.
            if entry.name.casefold() in (JOURNAL, LOCK, CLIPS, WORLDS) and (entry.parent / JOURNAL).is_file():
                raise StateworldError(f"cannot write {path}: {entry} belongs to a run. Choose another file.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which becomes `path` if the block succeeds and is removed if it does not."""
    check_destination(path)
    real = real_path(path)
    partial = real.with_name(f".stateworld-{secrets.token_hex(4)}.part")
    try:
        with writing(path):
            real.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(real)
    finally:
        with suppress(OSError):
            partial.unlink()
