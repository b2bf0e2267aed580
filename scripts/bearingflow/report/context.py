"""The context of a report item: its parameter combinations, and the labels and notes that describe them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from bearingflow.report.formatting import SIGNAL_KEYS, describe_signal, format_run_count, format_snr
from bearingflow.report.tables import Rows, Table

if TYPE_CHECKING:
    from bearingflow.report.figures import ReportFigure

type ParameterCombination = Mapping[str, Any]
type ContextFields = Mapping[str, Any]
"""The keyword arguments of `ReportContext`, as a builder receives them in its `subject` option."""

NOT_RUN = "not run"
REPEAT_KEYS = ("seed", "run", "fold", "healthy_sensor")
"""The keys that distinguish the runs of one parameter combination. Tables sum or average over them."""
SPLIT_DESCRIPTIONS = {
    "window": "assigns windows at random, so test and training windows can share samples",
    "time": "tests on later segments of the same recordings, which says nothing about other bearings",
    "recording": "tests on other recordings, which may be of the same bearings",
    "condition": "tests at another speed or load, perhaps on the same bearings",
    "bearing": "tests on bearings absent from the training set",
    "strictest": "is by machine, bearing, recording or time, the first that the data allow",
    "draw": "tests on bearings absent from the training set",
    "machine": "tests on machines absent from the training set",
}
CONFOUND_NAMES = {"rpm": "speed", "bearing": "type of bearing"}
CONFOUND_WARNING = "The {} alone tells these classes apart. No method receives it, but the signal may reveal it."


def drop_repeat_keys(combination: ParameterCombination) -> dict[str, Any]:
    """Return `combination` without the `REPEAT_KEYS`."""
    return {key: value for key, value in combination.items() if key not in REPEAT_KEYS}


@dataclass(frozen=True)
class ReportContext:
    """The experiment settings that a report item displays, as planned by `ReportItemPlanner`."""

    title: str
    notes: Sequence[str]
    substitutions: Sequence[str]
    """One sentence per swept value that was replaced with another value."""
    where: str
    """The experiment's filter on recordings, or "" if it has none."""
    shows_predictions: bool
    """If false, the inputs have the training noise level, regardless of `test_snr_db`."""
    cells: Sequence[ParameterCombination]
    """The parameter combinations, aligned by index with the builder's lists of inputs."""
    skipped: Sequence[ParameterCombination]
    """The parameter combinations that the budget excludes."""
    dataset: str
    data_title: str
    budget: str
    most_windows: int | None
    noise: str
    axes: Mapping[str, Mapping[str, Any]]
    titles: Mapping[str, Sequence[tuple[str, str]]]
    """The ordered (name, title) pairs of the `method` and `protocol` axes."""
    as_table: bool
    as_figure: bool
    formulas: Sequence[str] = ()
    """The `$...$` spans of the configured titles, if the experiment has `math_titles`."""

    @property
    def companion_title(self) -> str:
        """The title of a table that accompanies a figure: "Figure 3: values" if that is numbered, else the same."""
        return f"{self.title.partition('. ')[0]}: values" if self.title.startswith("Figure ") else self.title

    def get_axis_values(self, axis: str) -> list[Any]:
        """Return the distinct values of `axis` in display order, including those of skipped combinations."""
        present = list(dict.fromkeys(combination.get(axis) for combination in (*self.cells, *self.skipped)))
        if axis in self.titles:
            return [name for name, _ in self.titles[axis] if name in present]
        is_numeric = axis != "snr_db" and all(isinstance(value, int | float) for value in present)
        return sorted(present) if is_numeric else present

    def find_varying_axes(self, known_axes: Sequence[str]) -> list[str]:
        """Return the axes needed in addition to `known_axes` to distinguish the parameter combinations."""
        combinations, axes = [*self.cells, *self.skipped], list(known_axes)

        def count_groups(keys: Sequence[str]) -> int:
            return len({repr([combination.get(key) for key in keys]) for combination in combinations})

        for axis in dict.fromkeys(["task", "method", *combinations[0]]):
            if axis not in REPEAT_KEYS and count_groups([*axes, axis]) > count_groups(axes):
                axes.append(axis)
        return axes[len(known_axes) :]

    def format_heading(self, axis: str) -> str:
        """Return the column heading of `axis`."""
        text = axis.removeprefix("method.").removeprefix("where.").replace(".", " ").replace("_", " ")
        return self.axes.get(axis, {}).get("title") or text.capitalize()

    def format_label(self, axis: str, value: Any) -> str:
        """Return the display label of `value` on `axis`."""
        if axis == "snr_db" and (test_levels := self.get_axis_values("test_snr_db")) not in ([], ["same"]):
            levels = {"training": value}
            if self.shows_predictions and len(test_levels) == 1:
                levels["test"] = test_levels[0]
            text = ", ".join(f"{'clean' if snr is None else format_snr(snr)} {key}" for key, snr in levels.items())
            return text[0].upper() + text[1:]
        if axis in ("snr_db", "test_snr_db") and value != "same":
            return format_snr(value)
        if axis in self.titles:
            return dict(self.titles[axis]).get(value, value)
        axis_config = self.axes.get(axis, {})
        return axis_config.get("names", {}).get(str(value)) or f"{value} {axis_config.get('unit', '')}".strip()

    def format_full_label(self, axis: str, value: Any) -> str:
        """Return the label of `value` on `axis`, after the axis heading if the label is only a number or None."""
        is_bare = self.format_label(axis, value) == str(value) and not isinstance(value, str)
        return f"{self.format_heading(axis)}: {value}" if is_bare else self.format_label(axis, value)

    def get_id_columns(
        self, combination: ParameterCombination, metadata: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """Return the identifying CSV columns of `combination`, whose windows have `metadata`."""
        split_by = metadata and metadata["split_by"]
        standardised = metadata and metadata["windowing"]["standardise"]
        columns = {"protocol": combination["protocol"], "split_by": split_by}
        columns |= {"dataset": combination.get("data", self.dataset), "budget": self.budget}
        columns |= drop_repeat_keys(combination)
        return columns | {"noise": combination.get("noise", self.noise), "standardised": standardised}

    def get_source_columns(self, protocol: str) -> dict[str, str]:
        """Return the CSV columns that state `protocol`, the data set and the budget."""
        return {"protocol": protocol, "dataset": self.dataset, "budget": self.budget}

    def annotate_item(self, item: Table | ReportFigure) -> Table | ReportFigure:
        """Return `item` with the test noise and all omissions stated, in every format that it saves."""
        signal = describe_signal([*self.cells, *self.skipped])
        title = f"{item.title.rstrip('.')}. {signal}" if signal else item.title
        omissions = [f"Only recordings with {self.where} are used."] * bool(self.where)
        omissions += [f"The budget excludes {len(self.skipped)} runs."] * bool(self.skipped)
        if not self.shows_predictions and set(self.get_axis_values("test_snr_db")) - {"same"}:
            omissions.append("Only the scored windows get the test noise; these have the training level.")
        notes = [*item.notes, *filter(None, [" ".join([*omissions, *self.substitutions])])]
        constants = {key: values[0] for key in SIGNAL_KEYS if len(values := self.get_axis_values(key)) == 1}
        if isinstance(item, Table):
            rows = [{**row} | {key: row.get(key, value) for key, value in constants.items()} for row in item.rows]
            return replace(item, title=title, notes=notes, rows=rows, formulas=self.formulas)
        source = f"{self._describe_data()}; budget {self.budget}. {signal}".strip()
        columns = {key: value for key, value in constants.items() if value != SIGNAL_KEYS[key]}
        return replace(item, title=title, notes=notes, source=source, constant_columns=columns, formulas=self.formulas)

    def _describe_data(self) -> str:
        return "Noise in place of " * (self.get_axis_values("noise_only") == [True]) + self.data_title

    def describe_evaluation(self, rows: Rows, window_metadata: Sequence[Mapping[str, Any]]) -> list[str]:
        """Return notes on the confounds in `window_metadata`, the budget, and the splits and scaling of `rows`."""
        runs = format_run_count(len(self.get_axis_values("run")))
        notes = [f"Data: {self._describe_data()}. Budget {self.budget}: up to {runs} per parameter combination."]
        if self.most_windows:
            notes.append(f"No class has more than {self.most_windows} windows per subset.")
        protocols: dict[str, dict[str, None]] = {}
        for row in (row for row in rows if row["split_by"]):
            protocols.setdefault(row["split_by"], {})[self.format_label("protocol", row["protocol"])] = None
        for split_by, titles in protocols.items():
            notes.append(f"Under {', '.join(titles)}, the split {SPLIT_DESCRIPTIONS[split_by]}.")
        if len(flags := {row["standardised"] for row in rows} - {None}) == 1:
            notes.append("Windows are scaled to mean 0 and RMS 1." if flags.pop() else "Windows keep their amplitude.")
        if len(shots := {metadata.get("shots") for metadata in window_metadata}) == 1 and None not in shots:
            notes.append(f"Each run draws {shots.pop()} of each class's windows to train on, and none to validate.")
        channels = {", ".join(metadata["windowing"].get("channels") or ()) for metadata in window_metadata}
        notes += [f"A stacked window has the channels {names}." for names in sorted(channels) if names]
        confounds = dict.fromkeys(confound for metadata in window_metadata for confound in metadata["confounds"])
        warnings = [CONFOUND_WARNING.format(CONFOUND_NAMES[confound]) for confound in confounds]
        return [*warnings, " ".join(notes), *self.notes]
