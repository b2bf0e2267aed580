"""The shortcuts that make a long sheet fast give the results of the general code."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bearingflow.sheets.paths import PathResolver
from bearingflow.sheets.timestamps import DateOrder, _parse_any_timestamp, parse_timestamp

DATE_FORMATS = ("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%-m/%-d/%y", "%d-%m-%y", "%Y-%d-%m")


@settings(max_examples=300)
@given(
    st.datetimes().map(lambda time: time.replace(year=1960 + time.year % 100, day=min(time.day, 28))),
    st.sampled_from(DATE_FORMATS),
    st.sampled_from([" %H:%M", " %-H:%M", "T%H:%M:%S", " %-H:%M:%S"]),
    st.builds(DateOrder, st.sampled_from([None, True, False]), st.booleans()),
    st.sampled_from(["", "dd/mm/yyyy", "+02:00"]),
)
def test_plain_timestamp_equals_result_of_general_parser(time, date_format, time_format, order, header_unit):
    def get_outcome(parser):
        try:
            return parser(time.strftime(date_format + time_format), order, header_unit)
        except ValueError as error:
            return str(error)

    assert get_outcome(parse_timestamp) == get_outcome(_parse_any_timestamp)


@pytest.mark.parametrize(
    "name",
    ["a.csv", "link.csv", "linked/b.csv", "linked\\b.csv", "linked/../b.csv", "linked", "broken.csv", "", "x" * 300],
)
def test_resolved_path_equals_real_path(tmp_path, name):
    (tmp_path / "archive/2024").mkdir(parents=True)
    for file in ("a.csv", "archive/b.csv", "archive/2024/b.csv"):
        (tmp_path / file).touch()
    for link, target in {"link.csv": "archive/b.csv", "linked": "archive/2024", "broken.csv": "gone.csv"}.items():
        (tmp_path / link).symlink_to(target)
    path = tmp_path / name.replace("\\", "/")
    expected = (os.path.realpath(path) if os.path.exists(path) else str(path)), os.path.isfile(path)  # noqa: PTH110, PTH113
    assert PathResolver(tmp_path / "samples.csv").resolve_path(name) == expected
