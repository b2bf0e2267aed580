"""Resolves an entry of `datasets` to its list of recordings, without reading their samples."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bearingflow.bearings.geometry import CATALOGUE
from bearingflow.config.checking import build_name_error
from bearingflow.config.home import HOME
from bearingflow.config.loading import DATASET_KINDS, is_path_key
from bearingflow.config.mappings import merge_values
from bearingflow.config.models.datasets import DatasetConfig
from bearingflow.datasets.catalogue import RecordingCatalogue
from bearingflow.datasets.selection import RowFilter, filter_rows, list_unique_values
from bearingflow.engine.jobs import Plan
from bearingflow.errors import InputError, NotConfiguredError
from bearingflow.recordings.source import Source
from bearingflow.sheets.labels import HEALTHY

if TYPE_CHECKING:
    from bearingflow.datasets.public import PublicSet

EXPORT_DIRECTORY = Path("results/public")
SIMULATED_RPM = 1797.0


class RecordingEntry(NamedTuple):
    """One recording of a data set, and how to obtain its file."""

    source: Source
    columns: Mapping[str, Any]
    """Further columns from its catalogue, sample sheet or public set."""
    download: Mapping[str, Any] | None = None
    """The `urls` and `sha256` of a file that must be downloaded."""
    simulation: Mapping[str, Any] | None = None
    export: Callable[[], None] | None = None
    """Writes the file of a public set's recording. Only selected recordings are written, to save disk space."""

    def get_value(self, name: str) -> Any:
        """Return the value of the column `name`, or None. A missing `condition` falls back to the speed."""
        if name == "condition" and not self.source.condition and self.source.rpm:
            return f"{self.source.rpm:g} rpm"
        return getattr(self.source, name) if name in Source.__dataclass_fields__ else self.columns.get(name)


def check_dataset(plan: Plan, name: str, config_path: str) -> None:
    """Raise `InputError` unless the data set `name`, referenced at `config_path`, exists and has exactly one source."""
    if name not in plan.config.datasets:
        raise build_name_error(config_path, "data set", name, plan.config.datasets)
    kinds = [*DATASET_KINDS, *plan.config.catalogues]
    if sum(plan.config.datasets[name].get_value(kind) is not None for kind in kinds) != 1:
        raise InputError(f"config.datasets.{name}: give exactly one of {', '.join(kinds)}.")


def resolve_stand_in(plan: Plan, name: str) -> str:
    """Return the data set `name`, or its `stand_in` if its sheet is unset."""
    dataset = plan.config.datasets[name]
    return dataset.stand_in if dataset.stand_in and not get_sheet_path(plan, dataset) else name


def get_dataset_title(plan: Plan, name: str) -> str:
    """Return the title of the data set `name` for tables and pages."""
    dataset = plan.config.datasets[name]
    if dataset.public is not None:
        return dataset.title or _open_public_set(plan, name).title
    return dataset.title or Path(get_sheet_path(plan, dataset) or name).name


def get_sheet_path(plan: Plan, dataset: DatasetConfig) -> str | None:
    """Return the path of the sample sheet of `dataset`, whose `sheet` is a path or a config key that holds one."""
    sheet = dataset.sheet
    return plan.config.get_value(sheet, default=sheet) if sheet and is_path_key(sheet) else sheet


def find_catalogue(plan: Plan, dataset: DatasetConfig) -> RecordingCatalogue | None:
    """Return the catalogue that `dataset` selects from, or whose `local_sheet` it names while that is unset."""
    if (name := dataset.catalogue) and name not in plan.config.catalogues:
        raise build_name_error("config.datasets", "catalogue", name, plan.config.catalogues)
    for name, settings in plan.config.catalogues.items():
        is_local_sheet = dataset.sheet is not None and dataset.sheet == settings.local_sheet
        if (
            name == dataset.catalogue
            or dataset.get_value(name) is not None
            or (is_local_sheet and not get_sheet_path(plan, dataset))
        ):
            return _load_catalogue(plan, name)
    return None


def list_recordings(plan: Plan, name: str, where: RowFilter | None = None) -> list[RecordingEntry]:
    """Return the recordings of the data set `name` that match `where`, which overrides its own filter by column."""
    recordings, dataset_filter = _list_unfiltered(plan, name)
    recordings = filter_rows(recordings, {**dataset_filter, **(where or {})}, RecordingEntry.get_value, name)
    for entry in recordings:
        if entry.export:
            entry.export()
    return recordings


def get_distinct_values(recordings: Sequence[RecordingEntry], column: str) -> list[Any]:
    """Return the distinct values of `column` among `recordings`, without None."""
    return list_unique_values(entry.get_value(column) for entry in recordings)


def get_credits(plan: Plan, name: str) -> list[str]:
    """Return the licence and citation of each public set in the data set `name`."""
    dataset = plan.config.datasets[name]
    if dataset.public is not None:
        return [_open_public_set(plan, name).credit]
    return list(dict.fromkeys(credit for member in dataset.join or () for credit in get_credits(plan, member)))


@cache
def _load_catalogue(plan: Plan, name: str) -> RecordingCatalogue:
    if isinstance(file := plan.config.catalogues[name].recordings, str):
        plan.tables |= {HOME / "config" / "datasets" / file, Path(file)}
    return RecordingCatalogue(plan.config, name)


@cache
def _list_unfiltered(plan: Plan, name: str) -> tuple[list[RecordingEntry], RowFilter]:
    dataset = plan.config.datasets[name]
    if catalogue := find_catalogue(plan, dataset):
        for shorthand, shorthand_settings in catalogue.settings.shorthands.items():
            if dataset.get_value(shorthand):
                dataset = dataset.parse(merge_values(shorthand_settings, dataset.to_dict()), f"config.datasets.{name}")
        recordings = _list_catalogue(plan, catalogue, dataset)
    elif dataset.simulated:
        recordings = _list_simulated(**dataset.simulated.to_dict())
    elif dataset.public is not None:
        recordings = _list_public_set(plan, name)
    elif dataset.join is not None:
        recordings = [entry for member in dataset.join for entry in _list_join_member(plan, member, name)]
    else:
        recordings = _list_sheet(plan, name, dataset)
    if dataset.labels is not None:
        present = ", ".join(map(str, get_distinct_values(recordings, "label")))
        recordings = _relabel(recordings, dataset.labels)
        if not recordings:
            raise InputError(f"config.datasets.{name}.labels: no pattern matches. The labels are {present}.")
    # A public set has already applied its `where`, to the package's columns.
    return recordings[:: dataset.every], {} if dataset.public is not None else dataset.where or {}


def _list_sheet(plan: Plan, name: str, dataset: DatasetConfig) -> list[RecordingEntry]:
    from bearingflow.plan.importing import check_readable
    from bearingflow.sheets.parsing import InvalidRow, read_rows

    if not (sheet := get_sheet_path(plan, dataset)):
        raise NotConfiguredError(
            f"The data set {name} needs a labelled sample sheet: pass --config {dataset.sheet}=PATH."
        )
    plan.tables.add(Path(sheet).expanduser())
    need_labels = not dataset.skip_unlabelled
    rows = read_rows(Path(sheet).expanduser(), require_labels=need_labels, geometries=plan.config.geometries)
    sources = [row for row in rows if isinstance(row, Source)]
    if bad_rows := [row.message for row in rows if isinstance(row, InvalidRow)]:
        check_readable(plan, sources, bad_rows)
    extra_columns = _read_extra_columns(Path(sheet).expanduser())
    return [
        RecordingEntry(source, columns) for source, columns in zip(sources, extra_columns, strict=True) if source.label
    ]


def _read_extra_columns(sheet: Path) -> list[dict[str, Any]]:
    """Return each row's cells by header, so that `where` can filter on user-defined columns."""
    from bearingflow.recordings.quantities import parse_number
    from bearingflow.sheets.sheet_table import SAMPLE_SHEET, read_table_rows

    def parse_cell(cell: str) -> Any:
        number = parse_number(cell) if cell.lstrip("+-")[:1].isdigit() and "_" not in cell else None
        return cell if number is None else int(number) if number.is_integer() else number

    return [
        {header: parse_cell(cell) for header, cell in zip(row.header.cells, row.raw_cells, strict=False) if cell}
        for row in read_table_rows(sheet, SAMPLE_SHEET)
    ]


@cache
def _open_public_set(plan: Plan, name: str) -> PublicSet:
    from bearingflow.datasets.public import PublicSet, resolve_root  # pandas is slow to import

    config, dataset = plan.config, plan.config.datasets[name]
    where, columns = dataset.where or {}, dataset.columns
    return PublicSet(str(dataset.public), resolve_root(config.public_dir), where, columns, config.geometries)


def _list_public_set(plan: Plan, name: str) -> list[RecordingEntry]:
    """List the signals of the public set `name`, except those without a label."""
    from bearingflow.sheets.parsing import parse_source

    public, recordings = _open_public_set(plan, name), []
    directory = (EXPORT_DIRECTORY / Path(public.name).name).absolute()
    for signal in public.signals:
        cells, origin = public.build_sheet_row(signal), f"{public.name}, {signal['signal_id']}"
        if "label" not in cells:
            continue
        try:
            source = parse_source(cells, geometries=plan.config.geometries)
        except InputError as error:
            raise InputError(f"{origin}: {error} Set it under config.datasets.{name}.columns.") from None
        source = replace(source, name=str(signal["recording_id"]), path=str(directory / source.path), origin=origin)
        recordings.append(
            RecordingEntry(source, signal, export=cache(partial(public.export_recording, signal, directory)))
        )
    if not recordings:
        raise InputError(
            f"The set {public.name} states no faults, so nothing can be learned or scored on it. Name a `label` "
            f"under `columns`, or write a sheet for `diagnose`: bearingflow public {public.name} --sheet sheet.csv"
        )
    return recordings


def _list_catalogue(plan: Plan, catalogue: RecordingCatalogue, dataset: DatasetConfig) -> list[RecordingEntry]:
    """List the selected recordings. With `both_sensors`, the signal away from the fault is labelled healthy."""
    key = f"{catalogue.name}_dir"
    directory = plan.config.get_value(key) and Path(plan.config.get_value(key)).expanduser()
    if directory and not directory.is_dir():
        raise InputError(f"config.{key}: {directory} is not a directory. Correct it, or unset it to download.")
    mirrors = plan.config.get_value(f"{catalogue.name}_mirrors") or catalogue.settings.mirrors
    names_by_label = dataset.get_value(catalogue.name) or {None: catalogue.rows}
    sensors: Sequence[str | None] = catalogue.sensors if dataset.both_sensors else [dataset.sensor]
    recordings = []
    labelled = [(label, name) for label, names in names_by_label.items() for name in names]
    for (label, name), sensor in product(labelled, sensors):
        row, source = catalogue.get_row(name, sensor), catalogue.build_source(name, directory or "", sensor)
        source = replace(source, label=label or source.label)
        if dataset.both_sensors:
            sensor_label = source.label if row.get("fault_end") == sensor else HEALTHY
            source = replace(source, name=f"{name} {sensor}", label=sensor_label)
        # The rule `download` names its output .mat, and that name chooses the reader.
        if not directory and not (mirrors and "sha256" in row and source.path.lower().endswith(".mat")):
            raise NotConfiguredError(f"{source.origin} cannot be downloaded. Set its directory: --config {key}=PATH.")
        urls = tuple(catalogue.format_template(mirror, row) for mirror in mirrors)
        download = None if directory else {"urls": urls, "sha256": row["sha256"], "catalogue": catalogue.name}
        recordings.append(RecordingEntry(source, row, download))
    return recordings


def _list_simulated(labels: Sequence[str], bearings: int, seconds: float) -> list[RecordingEntry]:
    return [
        RecordingEntry(
            Source(name, "", label=label, bearing_id=name, rpm=SIMULATED_RPM, orders=CATALOGUE["6205"].orders),
            {},
            simulation={"label": label, "bearing": bearing, "seconds": seconds, "rpm": SIMULATED_RPM},
        )
        for label in labels
        for bearing in range(bearings)
        for name in [f"{label}_{bearing}"]
    ]


def _list_join_member(plan: Plan, name: str, join_name: str) -> list[RecordingEntry]:
    """List the data set `name` as a member of `join_name`, with `name` prefixed to its recordings and machines."""
    check_dataset(plan, name, f"config.datasets.{join_name}.join")
    if plan.config.datasets[name].join is not None:
        raise InputError(f"config.datasets.{join_name}.join: {name} is itself a join. List its members instead.")

    def add_prefix(source: Source) -> Source:
        bearing = source.bearing_id and f"{name}/{source.bearing_id}"
        machine = "/".join(filter(None, [name, source.machine]))
        return replace(source, name=f"{name}/{source.name}", bearing_id=bearing, machine=machine)

    return [
        entry._replace(source=add_prefix(entry.source), columns={**entry.columns, "dataset": name})
        for entry in list_recordings(plan, name)
    ]


def _relabel(recordings: Sequence[RecordingEntry], patterns: Mapping[str, Sequence[Any]]) -> list[RecordingEntry]:
    """Return the `recordings` whose label matches one of `patterns`, with the corresponding new label."""
    relabelled = []
    for entry in recordings:
        matches = (
            new_label
            for new_label, globs in patterns.items()
            if any(fnmatchcase(str(entry.source.label), str(glob)) for glob in globs)
        )
        if label := next(matches, None):
            relabelled.append(entry._replace(source=replace(entry.source, label=label)))
    return relabelled
