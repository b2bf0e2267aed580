"""Groups an experiment's recordings into the channels that form one window."""

from dataclasses import replace

from bearingflow.config.models.experiments import ExperimentConfig
from bearingflow.datasets.selection import RowFilter
from bearingflow.engine.jobs import Plan
from bearingflow.plan.datasets import RecordingEntry, find_catalogue, list_recordings
from bearingflow.windows.channel_groups import check_channel_groups, get_channel_names, group_channels


def list_channel_groups(plan: Plan, experiment: ExperimentConfig, where: RowFilter) -> list[dict[str, RecordingEntry]]:
    """Return the recordings of `experiment` that match `where`, each as its channels by name, in order of name.

    Unless channels are stacked, each has one channel, named "".
    """
    entries = list_recordings(plan, experiment.data, {**(experiment.where or {}), **where})
    if experiment.windows.channels == "separate":
        return [{"": entry} for entry in entries]
    entries = _add_catalogue_sensors(plan, experiment.data, entries)
    groups = [[entries[index] for index in group] for group in group_channels([entry.source for entry in entries])]
    check_channel_groups([[entry.source for entry in group] for group in groups])
    by_name = (dict(zip(get_channel_names([entry.source for entry in group]), group, strict=True)) for group in groups)
    return [{name: group[name] for name in sorted(group)} for group in by_name]


def _add_catalogue_sensors(plan: Plan, name: str, entries: list[RecordingEntry]) -> list[RecordingEntry]:
    """Return each of `entries` at every sensor, if the data set `name` is of a catalogue and selects no sensor."""
    dataset = plan.config.datasets[name]
    catalogue = find_catalogue(plan, dataset)
    if not (catalogue and catalogue.sensors) or dataset.sensor or dataset.both_sensors:
        return entries
    return [
        entry._replace(source=replace(entry.source, channel=channel, direction=sensor))
        for entry in entries
        for sensor in catalogue.sensors
        for channel in [catalogue.build_source(entry.source.name, "", sensor).channel]
    ]
