"""The names and values of a decomposition's options, as tables and figures show them."""

from typing import Any


def get_option_symbol(name: str) -> str:
    """Return the heading of the option `name`: K for `modes`, as in the papers, and otherwise the name."""
    return "K" if name == "modes" else name


def format_option(value: Any) -> str:
    """Format an option's `value`. A float gets four significant digits."""
    return f"{value:.4g}" if isinstance(value, float) and abs(value) < 1e4 else str(value)
