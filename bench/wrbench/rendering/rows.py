"""Reading JSON Lines, however the file was saved."""

from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta

from stateworld.core import FileError
from stateworld.core.documents.document import read_document

T = TypeVar("T")

Name = Annotated[str, Meta(pattern=r"\A\w[\w-]*\Z", max_length=150)]
"""An id that is also a file's name."""
Words = Annotated[str, Meta(pattern=r"\w", max_length=2000)]


def read_rows(path: Path, shape: type[T]) -> list[T]:
    rows = []
    for number, line in enumerate(read_document(path).text.split("\n"), start=1):
        try:
            rows += [msgspec.json.decode(line, type=shape)] if line.strip() else []
        except (msgspec.DecodeError, RecursionError) as error:
            raise FileError(str(path), number, str(error)) from None
    return rows
