"""Write the page of `diagnose`, which lists the machines by severity, the work to do and every measurement."""

import base64
import zlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_json  # several times as fast as `json` on floats

from bearingflow.monitoring.advice import format_date
from bearingflow.monitoring.bearing_tables import MonitoredBearing, group_by_bearing, write_tables
from bearingflow.monitoring.readings import Reading
from bearingflow.monitoring.recording_results import RecordingResult
from bearingflow.monitoring.status_codes import STATUS_PRIORITY
from bearingflow.monitoring.summary import UNREADABLE
from bearingflow.report.diagnosis_history import serialise_history
from bearingflow.report.diagnosis_plots import COMPRESSION_LEVEL, iter_plot_requests, pack_plots
from bearingflow.report.diagnosis_text import describe_change, format_bearing_name
from bearingflow.report.pages import render_template

MAX_PAYLOAD_BYTES = 10_000_000  # 13.3 MB as Base64; the plots get what the other payloads leave
MIN_PLOT_BYTES = 500_000
MAX_INLINE_BEARINGS = 400  # their rows are plain HTML, which needs no JavaScript; the others' are compressed
DEFAULT_TITLE = "Machine status"


class MachineRow(NamedTuple):
    """A machine's `rank` by urgency, and its `bearings`, the most urgent first, by their index in the page."""

    rank: int
    bearings: dict[int, MonitoredBearing]

    @property
    def worst_bearing(self) -> MonitoredBearing:
        return next(iter(self.bearings.values()))

    @property
    def worst_reading(self) -> Reading | None:
        """The latest reading, of any bearing, with the highest velocity in the worst zone."""
        readings = filter(None, (bearing.condition.state.worst_reading for bearing in self.bearings.values()))
        return max(readings, key=lambda reading: (reading.zone or "", reading.velocity or 0.0), default=None)


def write_diagnosis(verdicts: Sequence[RecordingResult], directory: Path, title: str = DEFAULT_TITLE) -> None:
    """Write the CSV tables of `verdicts` and diagnose.html, headed by `title`, to `directory`."""
    bearings = group_by_bearing(verdicts)
    write_tables(verdicts, bearings, directory)
    write_page(verdicts, bearings, directory / "diagnose.html", title)


def write_page(
    results: Sequence[RecordingResult],
    bearings: Sequence[MonitoredBearing],
    file: Path,
    title: str = DEFAULT_TITLE,
    notices: Sequence[str] = (),
) -> None:
    """Write the page of `results` and `bearings`, most urgent first, to `file`, under `title` and `notices`."""
    machines = _group_by_machine(bearings)
    inline_count = sum(count <= MAX_INLINE_BEARINGS for count in accumulate(len(row.bearings) for row in machines))
    work_items = _list_work_items(bearings)
    context = {
        "format_date": format_date,
        "format_bearing_name": format_bearing_name,
        "describe_change": describe_change,
    }
    rows_html = {
        "machines": render_template("diagnose_machines.html", machines=machines[inline_count:], **context),
        "work": render_template("diagnose_work.html", work_items=work_items[MAX_INLINE_BEARINGS:], **context),
    }
    history = serialise_history(results, bearings, (request.row for request in iter_plot_requests(bearings)))
    payloads = {"plotly": _load_plotly_script(), "rows": _compress_json(rows_html), "history": _compress_json(history)}
    plot_bytes = max(MIN_PLOT_BYTES, MAX_PAYLOAD_BYTES - sum(map(len, payloads.values())))
    payloads |= pack_plots(results, iter_plot_requests(bearings), plot_bytes)
    times = [result.source.time for result in results if result.source.time]
    page = render_template(
        "diagnose.html",
        title=title,
        notices=notices,
        machines=machines[:inline_count],
        work_items=work_items[:MAX_INLINE_BEARINGS],
        work_item_count=len(work_items),
        machine_counts=_count_statuses([machine.worst_bearing for machine in machines]),
        bearing_counts=_count_statuses(bearings),
        recording_count=len(results),
        period=list(dict.fromkeys(format_date(extreme(times)) for extreme in (min, max))) if times else [],
        unreadable_count=sum(UNREADABLE in result.flags for result in results),
        has_model=any(result.overview[2] for result in results),
        # Base64 cannot close a script element or form markup.
        payloads={name: base64.b64encode(content).decode() for name, content in payloads.items()},
        **context,
    )
    file.write_text(page, encoding="utf-8")


def _group_by_machine(bearings: Sequence[MonitoredBearing]) -> list[MachineRow]:
    machines: dict[str | int, dict[int, MonitoredBearing]] = defaultdict(dict)
    for index, bearing in enumerate(bearings):
        machines[bearing.machine or index][index] = bearing
    return [MachineRow(rank, members) for rank, members in enumerate(machines.values(), 1)]


def _list_work_items(bearings: Sequence[MonitoredBearing]) -> list[tuple[int, MonitoredBearing, dict[str, Any]]]:
    """Return (bearing index, bearing, row of work_list.csv) for each action, the most urgent first."""
    items: list[tuple[int, MonitoredBearing, dict[str, Any]]] = [
        (index, bearing, row) for index, bearing in enumerate(bearings) for row in bearing.iter_work_rows()
    ]
    return sorted(items, key=lambda item: item[2]["priority"])


def _count_statuses(bearings: Sequence[MonitoredBearing]) -> dict[str, int]:
    counts = Counter(bearing.condition.state.status for bearing in bearings)
    return {status: counts[status] for status in STATUS_PRIORITY}


def _compress_json(content: object) -> bytes:
    return zlib.compress(to_json(content), COMPRESSION_LEVEL)


@cache
def _load_plotly_script() -> bytes:
    return zlib.compress((files("plotly") / "package_data" / "plotly.min.js").read_bytes(), COMPRESSION_LEVEL)
