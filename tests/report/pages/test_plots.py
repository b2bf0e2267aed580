"""The diagnosis page's views of a bearing and of a recording in Chromium, offline."""

import csv
import json
import re
import zlib
from dataclasses import replace

import numpy as np
import pytest

from bearingflow.monitoring.advice import format_date
from bearingflow.report.diagnosis_plots import iter_plot_requests, pack_plots
from bearingflow.report.diagnosis_text import describe_bearing, describe_findings
from report.pages.browsing import (
    AXES,
    BPFI_ORDER,
    MARKUP,
    MIXER_LATEST_ROW,
    PHONE,
    RPM,
    SLIP,
    follow_link,
    get_plot_value,
    open_shared_page,
    print_pages,
    show_route,
    wait_for_view,
)


@pytest.fixture(scope="module")
def shared_phone(browser, plant_directory):
    return open_shared_page(browser, plant_directory, **PHONE)


@pytest.fixture
def recording_page(shared_desktop):
    yield from show_route(*shared_desktop, f"recording-{MIXER_LATEST_ROW}")


@pytest.fixture
def mixer_page(shared_desktop):
    route = shared_desktop[0].locator("#machines th a", has_text="Mixer").get_attribute("href").removeprefix("#/")
    yield from show_route(*shared_desktop, route)


@pytest.fixture
def phone(shared_phone):
    yield from show_route(*shared_phone, "machines")


def read_row(file, machine, bearing_id):
    rows = csv.DictReader(file.read_text("utf-8").splitlines())
    return next(row for row in rows if (row["machine"], row["bearing_id"]) == (machine, bearing_id))


def get_screen_position(figure, hz):
    """Return the screen position of the frequency `hz`, at half the height of the plot in `figure`."""
    figure.scroll_into_view_if_needed()
    low, high = figure.locator(".plot").evaluate("plot => plot.layout.xaxis.range")
    box = figure.locator(".nsewdrag").bounding_box()
    return box["x"] + box["width"] * (hz - low) / (high - low), box["y"] + box["height"] / 2


def get_cursor_frequencies(figure):
    return figure.locator(".plot").evaluate("plot => plot.layout.shapes.filter(s => s.name == 'cursor').map(s => s.x0)")


def get_brightness(page, selector, css_property):
    colour = page.locator(selector).first.evaluate(f"element => getComputedStyle(element).{css_property}")
    return np.mean([float(channel) for channel in re.findall(r"[\d.]+", colour)[:3]])


def test_trends_of_three_axes_at_three_speeds_are_readable_on_phone(phone):
    follow_link(phone, "Conveyor", "bearing")
    figure = phone.locator("figure", has_text="Kurtosis")
    assert len(set(get_plot_value(figure, "plot.data.map(trace => trace.line.color)"))) == len(AXES)
    assert figure.locator(".legend span").all_text_contents() == list(AXES)
    assert figure.locator(".nsewdrag").bounding_box()["height"] > 150
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390
    assert get_plot_value(figure, "plot.data.map(trace => trace.x.length)") == [9] * len(AXES)
    phone.get_by_label("Trends at").select_option("1200 rpm")
    expected_times = [f"2025-0{month}-01T00:00:00" for month in (1, 4, 7)]
    assert get_plot_value(figure, "plot.data.map(trace => trace.x)") == [expected_times] * len(AXES)


def test_page_fits_phone_viewport_and_supports_dark_mode_and_touch(phone):
    page = phone
    fits_viewport = "document.documentElement.scrollWidth <= 390"
    box = page.locator("#machines tbody tr", has_text="mm/s D").first.bounding_box()
    assert box["y"] + box["height"] < 640
    assert page.evaluate(fits_viewport)
    follow_link(page, "Fan", "bearing")
    assert page.evaluate(fits_viewport)
    follow_link(page, "Latest recording", "recording")
    assert page.evaluate(fits_viewport)
    assert get_brightness(page, "body", "backgroundColor") < 50 < 150 < get_brightness(page, ".xtick text", "fill")
    velocity = page.locator("figure", has_text="Velocity spectrum")
    page.touchscreen.tap(*get_screen_position(velocity, 30))
    velocity.locator("output", has_text="Hz").wait_for()
    readout = list(map(float, re.findall(r"[\d.]+", velocity.locator("output").inner_text())))
    assert readout == pytest.approx([RPM / 60, 1, 12], rel=0.04)
    follow_link(page, "← All machines", "machines")
    follow_link(page, "Work list", "work")
    assert page.evaluate(fits_viewport)


def test_history_and_waterfall_include_archived_measurements(mixer_page):
    page = mixer_page
    assert page.locator("#recordings tbody tr").count() == 9 * len(AXES)
    waterfall = page.locator("figure", has_text="Waterfall")
    assert get_plot_value(waterfall, "plot.layout.yaxis.ticktext")[::4] == ["1 Jan 2025", "1 May 2025", "1 Sep 2025"]
    traces = get_plot_value(waterfall, "plot.data.toReversed().map(trace => [trace.x, trace.y])")
    # From April, the largest line in the band around BPFI is at BPFI and stands out.
    heights = [
        max(y for x, y in zip(*trace, strict=True) if 5.3 < x < 5.6) - index for index, trace in enumerate(traces)
    ]
    assert min(heights[3:]) > 3 * max(heights[:3])
    orders = get_plot_value(waterfall, "plot.layout.shapes.map(shape => shape.x0)")
    assert orders == pytest.approx(BPFI_ORDER * np.arange(1, 5), rel=1e-3)


def test_bearing_shows_its_damage_next_measurement_and_events(mixer_page, plant_directory):
    page, row = mixer_page, read_row(plant_directory / "status.csv", "Mixer", "DE")
    details = page.locator("dl.details").inner_text()
    assert f"Damage\n{row['severity'].capitalize()}" in details
    assert f"Measure by\n{format_date(row['next_measurement'])}" in details
    assert "Replace the bearing (priority" in details
    trend = page.locator("figure", has_text="Kurtosis")
    event_times = get_plot_value(trend, "plot.layout.shapes.filter(s => s.name == 'event').map(s => s.x0)")
    assert event_times == ["2025-02-15T00:00:00"]
    assert trend.locator(".annotation").all_text_contents() == ["lubricated"]
    label, plot_area = (trend.locator(selector).bounding_box() for selector in (".annotation", ".nsewdrag"))
    assert label["y"] + label["height"] <= plot_area["y"] + 1
    assert page.locator("dl.events dd").inner_text() == f"lubricated: {MARKUP}"


def test_adjacent_events_share_one_label(mixer_page):
    events = [["2025-01-05", "aligned"], ["2025-03-01", "acknowledged"], ["2025-03-02", "lubricated"]]
    script = "events => buildEventLabels(events, Date.parse('2025-01-01'), 5 / 86400e3).map(label => label.text)"
    assert mixer_page.evaluate(script, events) == ["acknowledged, lubricated", "aligned"]


def test_latest_recording_is_on_alarming_axis_and_links_to_other_axes(mixer_page):
    page = mixer_page
    follow_link(page, "Latest recording", "recording")
    assert page.locator("#detail h2").inner_text() == "Mixer, DE · vertical"
    assert "Inner race fault" in page.locator("#detail dl").inner_text()
    targets = [page.get_by_role("link", name=axis, exact=True).get_attribute("href") for axis in AXES[::2]]
    assert targets == [f"#/recording-{MIXER_LATEST_ROW + offset}" for offset in (-2, 2)]


def test_printed_recording_names_machine_and_bearing_on_each_page(recording_page):
    page = recording_page
    sheets = print_pages(page)
    assert len(sheets) > 1
    assert all("Mixer, DE, damaged.npy · vertical" in sheet for sheet in sheets)


@pytest.mark.parametrize("title", ["Envelope spectrum", "Velocity spectrum"])
def test_markers_tell_geometry_from_measured_rate(recording_page, title):
    page = recording_page
    figure = page.locator("figure", has_text=title)
    figure.get_by_role("button", name="BPFI").click()
    geometry_hz, measured_hz = (
        get_plot_value(figure, f"plot.layout.shapes.find(shape => shape.name == '{name}').x0")
        for name in ("Inner race (BPFI)", "Measured impacts")
    )
    assert geometry_hz == pytest.approx(BPFI_ORDER * RPM / 60, abs=0.2)
    # A slower cage raises the rate at which the 9 balls pass a defect on the inner race.
    assert measured_hz == pytest.approx((9 - (9 - BPFI_ORDER) * (1 - SLIP)) * RPM / 60, abs=0.3)


def test_spectrum_is_drawn_over_its_baseline(recording_page):
    figure = recording_page.locator("figure", has_text="Full spectrum")
    assert re.fullmatch(r"Baseline, 1 (Jan|Feb|Mar) 2025, coarse", figure.locator("button").first.inner_text())
    script = "plot.data.map(trace => Math.max(...trace.y.filter((_, point) => trace.x[point] > 1000)))"
    baseline_peak, peak = get_plot_value(figure, script)
    assert peak > 10 * baseline_peak > 0


def test_spectrum_plot_supports_readout_cursors_zoom_and_printing(recording_page):
    page = recording_page
    envelope, shaft_hz = page.locator("figure", has_text="Envelope spectrum"), RPM / 60
    impact_hz = (9 - (9 - BPFI_ORDER) * (1 - SLIP)) * shaft_hz
    page.mouse.click(*get_screen_position(envelope, impact_hz + 2))
    envelope.locator("output", has_text="Hz").wait_for()
    hz, order, _ = map(float, re.findall(r"[\d.]+", envelope.locator("output").inner_text()))
    assert (hz, order) == (pytest.approx(impact_hz, abs=0.3), pytest.approx(impact_hz / shaft_hz, abs=0.02))
    envelope.get_by_label("Cursor", exact=True).select_option(index=1)
    assert sorted(get_cursor_frequencies(envelope)) == pytest.approx(hz + shaft_hz * np.arange(-3, 4), abs=0.5)
    envelope.get_by_label("Cursor", exact=True).select_option(index=0)
    assert get_cursor_frequencies(envelope)[:4] == pytest.approx(hz * np.arange(1, 5), abs=0.3)

    page.mouse.move(*get_screen_position(envelope, 100))
    page.mouse.down()
    page.mouse.move(*get_screen_position(envelope, 200), steps=3)
    page.mouse.up()
    page.wait_for_function("document.querySelector('.plot').layout.xaxis.range[0] > 0")
    assert envelope.locator(".plot").evaluate("plot => plot.layout.xaxis.range") == pytest.approx([100, 200], abs=2)
    labels = [label.bounding_box() for label in envelope.locator(".annotation").all()]
    edges = sorted((box["x"], box["x"] + box["width"]) for box in labels)
    assert len(edges) >= 3  # the line and its sidebands
    assert np.all(np.diff(np.ravel(edges)) > 0)

    page.emulate_media(media="print", color_scheme="dark")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert get_brightness(page, "body", "backgroundColor") == 255
    assert not page.locator("nav").is_visible()
    for figure in page.locator("figure").all():
        assert figure.locator("figcaption").inner_text().startswith("Mixer, DE, damaged.npy")
        assert figure.evaluate("element => getComputedStyle(element).breakInside") == "avoid"
        assert figure.locator("svg").first.bounding_box()["width"] <= 700  # A4 width minus margins
    page.evaluate("dispatchEvent(new Event('afterprint'))")


def test_archived_recording_shows_its_stored_spectra(page):
    page.evaluate("location.hash = '#/recording-0'")
    wait_for_view(page, "recording")
    assert "coarse spectra" in page.locator("#detail").inner_text()
    assert page.locator("figure").count() == 3


def test_plots_stay_within_size_limit_and_start_with_urgent_bearings(plant):
    results, bearings = plant
    streams = pack_plots(results, iter_plot_requests(bearings), 50_000)
    assert 50_000 <= sum(map(len, streams.values())) < 60_000  # a recording's curves are under 10 kB
    rows = [json.loads(line)["row"] for line in zlib.decompress(streams["plots"]).splitlines()]
    assert MIXER_LATEST_ROW in rows
    is_urgent = [results[row].source.machine in ("Fan", "Mixer") for row in dict.fromkeys(rows)]
    assert sum(is_urgent) == 9 * len(AXES) + 2
    assert is_urgent == sorted(is_urgent, reverse=True)


def test_estimated_geometry_is_named_as_such(plant):
    results, bearings = plant
    known = results[MIXER_LATEST_ROW]
    estimated = replace(known, flags={"estimated_geometry": "The geometry is an estimate."})
    for result, expected in ((known, False), (estimated, True)):
        assert ("the estimated geometry gives" in dict(describe_findings(result))["Impacts"]) == expected
        assert ("Geometry" in dict(describe_bearing(bearings[0], result))) == expected
