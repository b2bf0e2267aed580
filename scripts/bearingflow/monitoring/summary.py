"""Summarises the tables of `diagnose`. The workflow process prints the summary, so this module must not load NumPy."""

import csv
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from pathlib import Path

from bearingflow.monitoring.status_codes import ALARM, STATUS_PRIORITY, WATCH

VERDICT_COLUMNS = ("path", "physics_verdict", "physics_score", "model_label", "model_confidence", "flags")
COUNTED_COLUMNS = ("physics_verdict", "model_label", "flags")
UNREADABLE, DISAGREEMENT = "unreadable", "model_disagrees"
MAX_LISTED_ERRORS, MAX_LISTED_BEARINGS = 10, 5


def format_summary(directory: Path) -> str:
    """Return the verdict counts, read errors and most urgent bearings of the tables in `directory`."""
    with (directory / "verdicts.csv").open(newline="", encoding="utf-8") as stream:
        header = next(reader := csv.reader(stream))
        row_counts = Counter(map(itemgetter(*map(header.index, COUNTED_COLUMNS)), reader))
    with (directory / "status.csv").open(newline="", encoding="utf-8") as stream:
        bearings = list(csv.DictReader(stream))
    return "\n".join([*_format_recording_lines(row_counts), *_format_status_lines(bearings)])


def _format_recording_lines(row_counts: Counter[tuple[str, str, str]]) -> list[str]:
    """Summarise `row_counts`, the count of each combination of cells of COUNTED_COLUMNS."""
    errors: list[str] = []
    counts_by_title: dict[str, Counter[str]] = {title: Counter() for title in ("Physics", "Model's guess", "Flags")}
    for (verdict, label, flags), count in row_counts.items():
        if flags.startswith(UNREADABLE):
            errors += [flags.partition(": ")[2]] * count
            continue
        for counts, values in zip(counts_by_title.values(), ([verdict], [label], flags.split(";")), strict=True):
            counts.update(dict.fromkeys(filter(None, values), count))
    total = row_counts.total()
    lines = [f"Diagnosed {total - len(errors)} of {total} recordings; {len(errors)} could not be read."]
    for title, counts in counts_by_title.items():
        if counts:
            lines.append(f"{title}: {', '.join(f'{count} {value}' for value, count in counts.most_common())}.")
    return [*lines, *_truncate_lines(errors, MAX_LISTED_ERRORS, "verdicts.csv")]


def _format_status_lines(rows: Sequence[Mapping[str, str]]) -> list[str]:
    flagged = [
        f"  {row['status'].upper()} {', '.join(dict.fromkeys(filter(None, [row['machine'], row['bearing_id']])))}"
        + (f", since {row['since'][:10]}" if row["since"] else "")
        + f": {row['reason']}"
        for row in rows
        if row["status"] in (ALARM, WATCH)
    ]
    # The rows are in order of urgency, so a machine's first row is its worst bearing.
    machines = {row["machine"] or index: row["status"] for index, row in reversed(list(enumerate(rows)))}
    totals = f"Bearings: {_format_counts(row['status'] for row in rows)}."
    if len(machines) < len(rows):
        totals += f" Machines, by their worst bearing: {_format_counts(machines.values())}."
    return [totals, *_truncate_lines(flagged, MAX_LISTED_BEARINGS, "status.csv")]


def _format_counts(statuses: Iterable[str]) -> str:
    counts = Counter(statuses)
    return ", ".join(f"{counts[status]} {status}" for status in STATUS_PRIORITY if counts[status])


def _truncate_lines(lines: list[str], max_count: int, table_name: str) -> list[str]:
    return lines[:max_count] + [f"{table_name} lists {len(lines) - max_count} more."] * (len(lines) > max_count)
