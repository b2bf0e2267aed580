"""Text formatting shared by several tables and figures."""

from collections.abc import Mapping, Sequence
from typing import Any

NOISE_NOTES = {
    "pooled": "All classes get the same noise power, set from their mean power, so a weak recording has a lower SNR "
    "than stated.",
    "own": "The noise power is set from each recording's power.",
}
SIGNAL_KEYS = {"test_snr_db": "same", "noise_only": False, "noise_type": "white"}
"""The experiment keys that change which signal is scored, with their defaults. Every result states them."""


def format_snr(snr_db: float | None) -> str:
    """Return the label of the signal-to-noise ratio `snr_db`. None means no added noise."""
    return "No noise" if snr_db is None else f"{snr_db:g} dB"


def describe_signal(combinations: Sequence[Mapping[str, Any]]) -> str:
    """Return sentences on the `SIGNAL_KEYS` of `combinations`, or "" if all have their defaults."""
    levels = dict.fromkeys(combination["test_snr_db"] for combination in combinations)
    names = [{"same": "as in training", None: "none"}.get(level) or format_snr(level) for level in levels]
    sentences = [f"Test noise: {', '.join(names)}."] if levels.keys() - {"same"} else []
    noise_types = dict.fromkeys(combination["noise_type"] for combination in combinations if _has_noise(combination))
    sentences += [f"Noise type: {'; '.join(noise_types)}."] if noise_types.keys() - {"white"} else []
    if noise_only_count := sum(combination["noise_only"] for combination in combinations):
        scope = "" if noise_only_count == len(combinations) else " where marked"
        sentences.append(f"Noise alone{scope}: the recordings are left out.")
    return " ".join(sentences)


def _has_noise(combination: Mapping[str, Any]) -> bool:
    return combination.get("snr_db", 0) is not None or combination["test_snr_db"] not in (None, "same")


def format_mean_and_std(row: Mapping[str, Any], format_spec: str = ".1f") -> str:
    """Format the `value` of `row`, followed by its `std` if it has one."""
    return f"{row['value']:{format_spec}}" + ("" if row["std"] is None else f" ± {row['std']:{format_spec}}")


def format_run_count(count: int) -> str:
    """Return `count` with the singular or plural of "run"."""
    return "one run" if count == 1 else f"{count} runs"


def format_duration(seconds: float) -> str:
    """Format `seconds` to three significant digits, in s or ms."""
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def format_p_value(p_value: float) -> str:
    """Format `p_value` to three decimals."""
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"
