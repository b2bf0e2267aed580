"""Grouping of runs, and the rows of a long-form table."""

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any


def group_by_parameters[Item](
    combinations: Sequence[Mapping[str, Any]], items: Iterable[Item], *keys: str
) -> dict[tuple, list[Item]]:
    """Group `items`, one for each of `combinations`, by the values of `keys`, in order of first appearance."""
    groups: dict[tuple, list[Item]] = {}
    for combination, item in zip(combinations, items, strict=True):
        groups.setdefault(tuple(combination[key] for key in keys), []).append(item)
    return groups


def list_distinct_values(combinations: Sequence[Mapping[str, Any]], key: str) -> list[Any]:
    """Return the distinct values of `key` in the parameter `combinations`, in order of first appearance."""
    return list(dict.fromkeys(combination[key] for combination in combinations))


def summarise_runs(
    metric: str, values: Sequence[float], centre: Callable[[Sequence[float]], float] = statistics.fmean
) -> dict[str, Any]:
    """Return a table row with the `centre` of `values` and their sample standard deviation, None for one run."""
    standard_deviation = statistics.stdev(values) if len(values) > 1 else None
    return {"metric": metric, "value": centre(values), "std": standard_deviation, "runs": len(values)}


def build_run_columns(values: Iterable[float]) -> dict[str, float]:
    """Return the CSV columns `run_1`, `run_2`, ... that hold each run's score."""
    return {f"run_{number}": value for number, value in enumerate(values, 1)}
