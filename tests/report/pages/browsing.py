"""Constants of the test plant, and functions that drive its page in Chromium."""

import io

import pytest

MARKUP = "</script><img src=x onerror=alert(1)> & `co`"
RPM, BPFI_ORDER, SLIP = 1484, 5.4152, 0.015
AXES, SPEEDS, PUMP_COUNT = ("horizontal", "vertical", "axial"), (900, 1200, 1500), 40
MIXER_LATEST_ROW = 50
RESET_SCRIPT = """
for (const list of Object.values(lists)) list.state && list.updateState({ query: "", status: null, column: null });
scrollPositions.clear();
scrollTo(0, 0);
"""
PHONE = {"viewport": {"width": 390, "height": 640}, "is_mobile": True, "has_touch": True, "color_scheme": "dark"}


def open_shared_page(browser, directory, **device):
    errors = []
    page = browser.new_page(offline=True, **device)
    page.set_default_timeout(120_000)
    for event in ("pageerror", "dialog", "requestfailed"):
        page.on(event, lambda error: errors.append(error))
    page.goto((directory / "diagnose.html").as_uri())
    return page, errors


def show_route(page, errors, route):
    """Yield the shared `page` at `route`, then undo any filter. Loading and drawing are slow, so they are reused."""
    page.evaluate(f"location.hash = '#/{route}'")
    wait_for_view(page, route)
    yield page
    page.emulate_media(media="null")
    page.evaluate(RESET_SCRIPT)
    assert not errors


def wait_for_view(page, view):
    page.wait_for_selector(f"body[data-shown={view}], body[data-shown^={view}-]")


def follow_link(page, name, view):
    page.evaluate("delete document.body.dataset.shown")
    page.get_by_role("link", name=name, exact=True).first.click()
    wait_for_view(page, view)


def get_plot_value(figure, expression):
    return figure.locator(".plot").evaluate(f"plot => {expression}")


def print_pages(page):
    """Print `page` on A4, and return each sheet's text with single spaces."""
    document = pytest.importorskip("pypdfium2").PdfDocument(io.BytesIO(page.pdf(format="A4")))
    return [" ".join(sheet.get_textpage().get_text_bounded().split()) for sheet in document]
