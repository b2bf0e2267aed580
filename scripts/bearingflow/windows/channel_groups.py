"""The rows of a sheet that are the channels of one recording. Planning imports this module: no NumPy."""

from collections import Counter
from collections.abc import Sequence

from bearingflow.errors import InputError, raise_errors
from bearingflow.recordings.source import Source

MAX_CHANNELS = 64


def group_channels(sources: Sequence[Source]) -> list[list[int]]:
    """Return the indices of the `sources` of each recording: the rows with one file, `machine` and `bearing_id`.

    Files with one row each are grouped instead by `machine`, `bearing_id` and `time`, if they have a `direction`.
    """
    row_counts = Counter(source.name for source in sources)
    groups: dict[tuple[str | None, ...], list[int]] = {}
    for index, source in enumerate(sources):
        is_axis_file = row_counts[source.name] == 1 and source.bearing_id and source.time and source.direction
        key = (None if is_axis_file else source.name, source.machine, source.bearing_id, source.time)
        groups.setdefault(key, []).append(index)
    return list(groups.values())


def get_channel_names(group: Sequence[Source]) -> list[str]:
    """Return the name of each channel of `group`: its `direction` if all have different ones, else its `channel`."""
    directions = [source.direction for source in group if source.direction]
    return directions if len(set(directions)) == len(group) else [source.channel or "" for source in group]


def check_channel_groups(groups: Sequence[Sequence[Source]]) -> None:
    """Raise `InputError` unless all `groups` have the same two or more channel names, and each has one label."""
    expected, _ = Counter(tuple(sorted(get_channel_names(group))) for group in groups).most_common(1)[0]
    errors = []
    for group in groups:
        names, location = get_channel_names(group), ": ".join(filter(None, [group[0].origin, group[0].name]))
        if not 2 <= len(expected) <= MAX_CHANNELS:
            if len(names) == len(expected):
                raise InputError(
                    f"{location} has {len(names)} channel{'s' * (len(names) > 1)}, and stacking takes 2 to "
                    f"{MAX_CHANNELS}. Give each channel a row with the same `path`, `machine` and `bearing_id`."
                )
        elif len(set(names)) < len(names):
            errors.append(f"{location} lists a channel twice: {', '.join(names)}. Give each row its own `direction`.")
        elif tuple(sorted(names)) != expected:
            errors.append(
                f"{location} has the channels {', '.join(names)}, but most recordings have {', '.join(expected)}. "
                "Stacked recordings need the same ones. Add or remove rows, or name each sensor in `direction`."
            )
        elif len(labels := dict.fromkeys(str(source.label) for source in group)) > 1:
            errors.append(f"{location} has channels labelled {' and '.join(labels)}. Stacked channels need one label.")
    raise_errors(errors)
