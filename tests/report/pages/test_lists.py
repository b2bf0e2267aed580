"""The diagnosis page's lists in Chromium, offline."""

import csv
import re

import pytest

from bearingflow.monitoring.summary import format_summary
from report.pages.browsing import (
    MARKUP,
    PUMP_COUNT,
    follow_link,
    print_pages,
    wait_for_view,
)


def get_machine_names(page):
    return page.locator("#machines tbody th").all_text_contents()


def test_machine_list_starts_with_worst_status_and_sorts_and_filters(page):
    assert re.search(
        r"Alarm\s+Fan\s.*12\.0 mm/s.*imbalance.*balance the rotor.*1 Sep 2025",
        page.locator("#machines tbody tr", has_text="Fan").inner_text(),
        re.S,
    )
    assert page.locator("#machines tbody tr").first.bounding_box()["y"] < 300
    assert set(get_machine_names(page)[:2]) == {"Fan", "Mixer"}
    page.get_by_role("button", name="Machine", exact=True).click()
    pumps = [f"Pump {number}" for number in range(1, PUMP_COUNT + 1)]
    assert get_machine_names(page) == [MARKUP, "Aerator", "Conveyor", "Fan", "Mixer", *pumps]
    page.get_by_role("button", name="Highest velocity").press("Enter")
    assert set(get_machine_names(page)[:2]) == {"Fan", "Mixer"}
    page.get_by_role("button", name="1 unknown").click()
    assert get_machine_names(page) == ["Aerator"]


def test_velocity_cell_shows_highest_of_all_bearings(page):
    row = page.locator("#machines tbody tr", has_text="Mixer")
    assert row.locator("[data-bearing]").first.get_attribute("data-name") == "Mixer, DE"  # at about 1 mm/s
    assert row.locator("td.number").inner_text() == "12.0 mm/s D"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Pump 1", ["Pump 1"]),
        (" pump  12", ["Pump 12"]),
        ("2 pump", ["Pump 2"]),
        ("Pump 2025", []),
        ("inner RACE", ["Mixer"]),
        ("conv", ["Conveyor"]),
        ("alert(1)", [MARKUP]),
    ],
)
def test_search_finds_only_matching_machines(page, query, expected):
    page.get_by_label("Search machines").fill(query)
    assert get_machine_names(page) == expected


@pytest.mark.parametrize(("tab", "view"), [("Machines", "bearing"), ("Recordings", "recording")])
def test_search_and_scroll_position_survive_opening_hit_and_going_back(page, tab, view):
    name = tab.lower()
    if tab != "Machines":
        follow_link(page, tab, name)
    page.get_by_label(f"Search {name}").fill("Pump")
    links = page.locator(f"#{name} tbody th a")
    links.last.scroll_into_view_if_needed()
    scroll_position = page.evaluate("scrollY")
    assert scroll_position > 200
    links.last.click()
    wait_for_view(page, view)
    page.go_back()
    wait_for_view(page, name)
    assert (page.get_by_label(f"Search {name}").input_value(), links.count()) == ("Pump", PUMP_COUNT)
    assert page.evaluate("scrollY") == scroll_position


def test_printed_list_repeats_headings_on_page_2_and_states_its_filter(page):
    page.get_by_label("Search machines").fill("Pump")
    page.get_by_role("button", name="42 OK").click()
    first_sheet, second_sheet, *other_sheets = print_pages(page)
    assert "40 of 45 machines have the status OK and match “Pump”" in first_sheet
    assert re.match(
        r"2 / \d Status Machine Finding and action Since Trend Highest velocity Last recorded OK Pump", second_sheet
    )
    assert len(re.findall(r"OK Pump \d+", " ".join([first_sheet, second_sheet, *other_sheets]))) == PUMP_COUNT


def test_work_list_has_rows_of_csv_with_changes_and_user_columns(page, plant_directory):
    assert "worse, was watch" in page.locator("#machines tbody tr", has_text="Fan").inner_text()
    follow_link(page, "Work list", "work")
    rows = list(csv.DictReader((plant_directory / "work_list.csv").read_text("utf-8").splitlines()))
    assert page.locator("#work tbody b").all_text_contents() == [f"{row['description']}." for row in rows]
    text = page.locator("#work tbody tr", has_text="Fan").inner_text()
    assert f"asset: {MARKUP}" in text
    assert "worse" in text


def test_counts_say_whether_they_are_of_machines_or_bearings(page, plant_directory):
    assert "Bearings: 3 alarm, 1 unknown, 42 OK." in page.locator("#summary").inner_text()
    assert page.locator("#machines .toolbar").inner_text().split()[:3] == ["Machines", "2", "alarm"]
    expected = "Bearings: 3 alarm, 1 unknown, 42 ok. Machines, by their worst bearing: 2 alarm, 1 unknown, 42 ok."
    assert expected in format_summary(plant_directory)


def test_model_label_is_named_a_guess_and_user_text_stays_text(page):
    assert page.locator(".notice").inner_text() == MARKUP.replace("`", "")
    follow_link(page, "Recordings", "recordings")
    page.get_by_label("Search recordings").fill("onerror")
    assert "Model's guess" in page.locator("#recordings thead").inner_text()
    assert page.locator("#recordings td.model").first.inner_text() == MARKUP
    follow_link(page, f"healthy.npy · {MARKUP}", "recording")
    assert "is its guess, with a confidence of 70%" in page.locator("#detail dl").inner_text()
    assert page.locator("#detail h2").inner_text() == f"{MARKUP}, DE · {MARKUP}"
    assert not page.locator("img").count()
