"""Matching of a sheet's header cells to known columns and their units."""

import difflib
import logging
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from bearingflow.errors import InputError
from bearingflow.recordings.names import is_sample_rate_name, normalise_name

logger = logging.getLogger(__name__)

MAX_HEADER_LENGTH = 60  # characters
MIN_SIMILARITY = 0.8


class Header(NamedTuple):
    """A table's header row, matched to the columns of a `TableSchema`."""

    cells: list[str]
    indices: dict[str, int]  # of the known columns
    units: dict[str, str]  # of those columns whose header states one
    near_misses: list[tuple[int, str]]  # the index of an ignored cell, and an absent column that it resembles
    delimiter: str | None  # None in a workbook
    user_columns: list[tuple[int, str]]  # the index and cell of each named column that is not a known one


@dataclass(frozen=True)
class TableSchema:
    """The known `columns` of one type of table, with the aliases, units and keywords that its header may use."""

    title: str
    columns: tuple[str, ...]  # the first is required
    aliases: Mapping[str, str]
    unit_patterns: Mapping[str, str]
    keywords: Mapping[str, str]

    @cached_property
    def _columns_by_spelling(self) -> dict[str, str]:
        return {**self.aliases, **{normalise_name(column): column for column in self.columns}}

    def find_column(self, cell: str) -> str | None:
        """Return the column whose name or alias is the whole of `cell`."""
        return self._columns_by_spelling.get(_normalise_header(cell))

    def score_header(self, cells: list[str]) -> int:
        """Return the number of columns that `cells` name, or 0 if the required one is not among them."""
        columns = {self.find_column(cell) for cell in cells} - {None}
        return len(columns) if self.columns[0] in columns else 0

    def parse_header(self, cells: list[str], delimiter: str | None, origin: str) -> Header:
        """Locate the known columns in `cells`. Precedence: exact name, then alias, then name with a unit."""
        indices, units, columns = {}, {}, [self.find_column(cell) for cell in cells]
        for column in self.columns:
            matches = [index for index, name in enumerate(columns) if name == column]
            matches = [index for index in matches if normalise_name(cells[index]) == normalise_name(column)] or matches
            if len(matches) > 1:
                column_numbers = " and ".join(str(index + 1) for index in matches)
                raise InputError(f"{origin}: columns {column_numbers} are both `{column}`. Rename or remove one.")
            if matches:
                indices[column] = matches[0]
        unmatched = [index for index, cell in enumerate(cells) if not columns[index] and len(cell) <= MAX_HEADER_LENGTH]
        for index in unmatched:
            if (split := self._split_unit(cells[index])) and split[0] not in indices:
                indices[split[0]], units[split[0]] = index, split[1]
        if "date" in indices and "time" not in indices:
            indices["time"], units["time"] = indices.pop("date"), units.pop("date", "")
        absent = [column for column in self.columns if column not in indices and column != "date"]
        near_misses = [
            (index, column)
            for index in unmatched
            if index not in indices.values()
            for column in self._find_similar_columns(cells[index], absent)
        ]
        for index, column in near_misses:
            logger.warning("%s: the column %r is ignored. Did you mean `%s`?", origin, cells[index], column)
        units = {column: unit for column, unit in units.items() if unit}
        user_columns = [(index, cell) for index, cell in enumerate(cells) if cell and index not in indices.values()]
        return Header(cells, indices, units, near_misses, delimiter, user_columns)

    def parse_units_row(self, header: Header, cells: list[str]) -> Header | None:
        """Return `header` with the units in `cells`, or None if any cell is not a unit of its column."""
        unit_cells = [(column, "".join(cells[index : index + 1])) for column, index in header.indices.items()]
        splits = [self._split_unit(f"{column} {cell}") for column, cell in unit_cells if cell.strip("()[]- ")]
        if not all(splits):
            return None
        return header._replace(units=header.units | {column: unit for column, unit in filter(None, splits) if unit})

    def _split_unit(self, cell: str) -> tuple[str, str] | None:
        """Return the column and unit of `Ball diameter (mm)`, `ball_diameter_mm` or `Ball diameter in mm`."""
        text = " ".join(unicodedata.normalize("NFKC", cell).lower().split())
        for boundary in re.finditer(r"[\W_]", text[:MAX_HEADER_LENGTH]):
            column = self.find_column(text[: boundary.start()]) or ""
            unit = re.sub(r"^in (?=.)", "", text[boundary.start() :].strip(" _,/:()[]"))
            if column in self.unit_patterns and (match := re.fullmatch(self.unit_patterns[column], unit)):
                return column, match[1].replace(")", "") if match.lastindex else ""
        return None

    def _find_similar_columns(self, cell: str, columns: list[str]) -> list[str]:
        """Return those of `columns` that `cell` misspells, contains as words, or has a keyword for."""
        words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell).casefold())
        name = normalise_name(re.split(r"[(\[]", cell)[0])

        def is_misspelling(spelling: str) -> bool:
            is_transposition = name[:1] == spelling[0] and sorted(name) == sorted(spelling)
            return is_transposition or difflib.SequenceMatcher(None, name, spelling).ratio() >= MIN_SIMILARITY

        return [
            column
            for column in columns
            if set(column.split("_")) <= set(words)
            or column in map(self.keywords.get, words)
            or is_misspelling(normalise_name(column))
        ]


@lru_cache(maxsize=4096)
def _normalise_header(cell: str) -> str:
    name = normalise_name(unicodedata.normalize("NFKC", cell))
    return "samplerate" if is_sample_rate_name(name) else name
