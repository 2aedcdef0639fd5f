"""Reading a TOML or JSON file, however it was saved."""

import codecs
import json
import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from stateworld.core import limits
from stateworld.core.documents.lines import KeyPath, index_lines, spell_path
from stateworld.core.documents.shape import find_misfit
from stateworld.core.errors import FileError, quote
from stateworld.core.files import plain_file_size

T = TypeVar("T")

# UTF-32's little-endian mark starts with UTF-16's, so it is tried first.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DEEPEST_TABLE = 32
_MOST_DOTS_IN_A_KEY = 200
_DOTTED_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\.[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^|[{{,])[ \t\[]*+(?:{_DOTTED_PART}){{2,{_MOST_DOTS_IN_A_KEY}}}+", re.M)
_PASTING_HINTS = {
    r"[\u2018\u2019\u201c\u201d]": "Curly quotes do not count as quotes.",
    r"[\u00a0\u2007\u200b\u202f\u3000]": "The line holds a no-break or other special space: retype its spaces.",
    r"^\s*```": "Remove the ``` lines round the text.",
    r"^\s*(//|/\*)": "JSON has no comments, and TOML's begin with #.",
    r'"[A-Za-z]:\\': "Write a Windows path with / in place of each backslash.",
}
_SURROGATE = re.compile("[\ud800-\udfff]")


class Document(msgspec.Struct, frozen=True):
    """A file's text, with LF line ends. `name` is how messages refer to it, and `.json` there makes it JSON."""

    name: str
    text: str

    @property
    def is_json(self) -> bool:
        return self.name.lower().endswith(".json")

    def line(self, path: KeyPath) -> int | None:
        """The line of `path`, or of its nearest ancestor if the key itself is absent."""
        lines = index_lines(self.text, is_json=self.is_json)
        return next((lines[path[:depth]] for depth in range(len(path), 0, -1) if path[:depth] in lines), None)

    def error(self, path: KeyPath, problem: str) -> FileError:
        """An error that points at the value under `path`."""
        return FileError(self.name, self.line(path), f"{spell_path(path)}: {problem}" if path else problem)

    def parse(self) -> dict[str, Any]:
        """The document as plain tables and lists."""
        try:
            data = self._parse_json() if self.is_json else self._parse_toml()
        except RecursionError:
            raise FileError(self.name, None, "tables or lists are nested too deeply") from None
        except ValueError:
            raise FileError(self.name, None, "a number has too many digits") from None
        if not isinstance(data, dict):
            raise FileError(self.name, 1, "expected one object, in { }, at the top level")
        self._check_plain(data, 0)
        return data

    def convert(self, data: Any, struct: type[T]) -> T:
        """Parsed data as a struct."""
        try:
            return msgspec.convert(data, struct)
        except msgspec.ValidationError as error:
            raise self.error(*find_misfit(data, struct) or ((), str(error))) from None

    def _parse_toml(self) -> Any:
        self._check_keys()
        try:
            return tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            position = re.search(r" \(at line (\d+), column \d+\)$", str(error))
            line = int(position[1]) if position else self.text.rstrip("\n").count("\n") + 1
            problem = str(error)[: position.start()] if position else str(error)
            raise self._syntax_error(line, f"not valid TOML: {problem}") from None

    def _check_keys(self) -> None:
        """tomllib takes quadratic time over one very long dotted key, and gigabytes over many."""
        dots = 0
        for key in _DEEP_KEY.finditer(self.text):
            dots += (count := len(re.findall(_DOTTED_PART, key[0].lstrip("{, \t["))))
            if count == _MOST_DOTS_IN_A_KEY:
                raise RecursionError
            if dots > limits.KEY_DOTS:
                raise FileError(self.name, None, f"its keys hold more than the limit of {limits.KEY_DOTS:,} dots")

    def _parse_json(self) -> Any:
        def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            table: dict[str, Any] = {}
            for key, value in pairs:
                if key in table:
                    raise FileError(self.name, None, f"the key {quote(key)} is given twice in one object")
                table[key] = value
            return table

        try:
            return json.loads(self.text, object_pairs_hook=without_repeats)
        except json.JSONDecodeError as error:
            raise self._syntax_error(error.lineno, f"not valid JSON: {error.msg}") from None

    def _syntax_error(self, line: int, problem: str) -> FileError:
        words = self.text.split("\n")[line - 1]
        hint = next((f" {hint}" for pattern, hint in _PASTING_HINTS.items() if re.search(pattern, words)), "")
        return FileError(self.name, line, f"{problem}.{hint}")

    def _check_plain(self, data: Any, depth: int) -> None:
        """Refuses what parses but that later stages could not walk, print or save."""
        if depth > _DEEPEST_TABLE:
            raise FileError(self.name, None, "tables or lists are nested too deeply")
        if isinstance(data, str) and _SURROGATE.search(data):
            raise FileError(self.name, None, f"{quote(data)} holds half of a \\u escape pair")
        if isinstance(data, int) and data.bit_length() > 1000:
            raise FileError(self.name, None, "a number has too many digits")
        if isinstance(data, dict | list):
            for child in (*data, *data.values()) if isinstance(data, dict) else data:
                self._check_plain(child, depth + 1)


def read_document(path: Path) -> Document:
    """Reads a file in UTF-8, or in UTF-16 or UTF-32 with a byte-order mark."""
    try:
        plain_file_size(path)
        with path.open("rb") as file:
            raw = file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise FileError(str(path), None, f"cannot be read: {error.strerror}") from None
    return decode_document(str(path), raw)


def decode_document(name: str, raw: bytes) -> Document:
    check_size(name, raw)
    encoding = next((encoding for mark, encoding in _BYTE_ORDER_MARKS if raw.startswith(mark)), "utf-8-sig")
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise FileError(name, line, "this line is not UTF-8 text. Save the file as UTF-8.") from None
    if "\0" in text:
        raise FileError(name, None, "this is not UTF-8 text. Save the file as UTF-8.")
    return Document(name, text.replace("\r\n", "\n").replace("\r", "\n"))


def check_size(name: str, raw: bytes) -> None:
    if len(raw) > limits.FILE_BYTES:
        raise FileError(name, None, f"the file is larger than the limit of {limits.FILE_BYTES // 2**20} MB")
