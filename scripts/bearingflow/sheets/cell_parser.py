"""Parsing of one row's cells, with errors collected by column."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from bearingflow.recordings.names import normalise_name

MISSING_VALUES = frozenset({"", "na", "nan", "null", "none", "unknown"})  # never applied to names and labels


@dataclass
class CellParser:
    """The cell `texts` of one row by column. An invalid cell does not affect the others."""

    texts: Mapping[str, str]
    errors: dict[str, str] = field(default_factory=dict)  # a message for each column with an invalid cell

    def parse_cell[Value](self, column: str, parser: Callable[..., Value], *arguments: Any) -> Value | None:
        """Return `parser(text, *arguments)` for the cell of `column`, or None if the cell is missing or invalid.

        A `ValueError` from `parser` is recorded in `errors`. Its message is a predicate, such as "is not a number".
        Results are cached, because most cells of a long sheet repeat, so `arguments` must be hashable.
        """
        if not (text := self.texts.get(column)):
            return None
        try:
            return _parse_text(parser, text, *arguments)
        except ValueError as error:
            self.errors[column] = f"`{column}` {text[:80]!r} {error}."
            return None


@lru_cache(maxsize=4096)
def _parse_text(parser: Callable[..., Any], text: str, *arguments: Any) -> Any:
    is_missing = not text[:1].isdecimal() and normalise_name(text) in MISSING_VALUES
    return None if is_missing else parser(text, *arguments)
