"""Calls of a user's component in which a window's result depends on that window alone.

Batches are sorted by class and mix the subsets, so any dependence on the batch leaks labels. Each window therefore
gets a call of its own, with freshly seeded global generators. Built-in components are vectorised, and tested instead.
"""

import threading
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any

import numpy as np

from bearingflow.errors import InputError
from bearingflow.seeds import call_with_seed, create_rng, seed_global_generators

# The global generators are shared by all threads.
_LOCK = threading.RLock()


def call_each_window(name: str, calls: Sequence[Callable[[], Any]]) -> list[Any]:
    """Return the result of each call of the component `name`: an array, or a tuple of arrays and None.

    The first call is repeated at the end. Raises InputError if its result then differs.
    """

    def run_calls() -> list[Any]:
        results = []
        for call in (*calls, calls[0]):
            seed_global_generators(0)
            result = call()
            # Copied, because a component may reuse its output buffer.
            results.append(_copy_result(result))
        return results

    try:
        with _LOCK:
            *results, repeated = call_with_seed(run_calls, 0)
    except Exception as error:
        error.add_note(f"{name} is called with one window at a time, and must not need the rest of a batch.")
        raise
    pairs = zip(*(result if isinstance(result, tuple) else (result,) for result in (results[0], repeated)), strict=True)
    if not all(first is None or _is_close(first, second) for first, second in pairs):
        raise InputError(
            f"{name} returned two different results for the same window, so it keeps state between calls or draws "
            "from a generator that is not seeded. State can leak the class of earlier windows. Remove it, and draw "
            "from the functions of np.random, random or torch, or from a generator created with a seed in each call."
        )
    return results


def isolate_windows(
    name: str, function: Callable[..., Any], core_ndim: int, join: Callable[[Sequence[Any]], Any] | None = None
) -> Callable[..., Any]:
    """Wrap `function(batch, context=...)`, whose last `core_ndim` axes hold one signal or one signal's modes.

    The first call is always on the same white noise, so state that is set once cannot come from a batch either.
    `join` replaces the concatenation of the windows' arrays.
    """

    @wraps(function)
    def call_isolated(batch: Any, **options: Any) -> Any:
        batch, context = np.asarray(batch), options.get("context")
        is_batched = batch.ndim > core_ndim
        windows = batch[:, np.newaxis] if is_batched else batch[np.newaxis]
        probe = create_rng("probe").standard_normal(windows.shape[1:]).astype(batch.dtype)

        def call_window(window: Any, index: int) -> Any:
            window_context = {"context": context.select_rows([index])} if context else {}
            return function(window.copy(), **options | window_context)

        calls = [partial(call_window, window, index) for index, window in enumerate(windows)]
        results = call_each_window(name, [partial(call_window, probe, 0), *calls])[1:]
        if not is_batched:
            return results[0]
        if hasattr(results[0], "_fields"):
            columns = zip(*results, strict=True)
            return results[0]._make(None if column[0] is None else _join_rows(column) for column in columns)
        return (join or _join_rows)(results)

    return call_isolated


def _copy_result(result: Any) -> Any:
    if hasattr(result, "_fields"):
        return result._make(None if field is None else np.array(field) for field in result)
    return np.array(result)


def _join_rows(rows: Sequence[Any]) -> Any:
    return np.concatenate([np.atleast_1d(row) for row in rows])


def _is_close(first: Any, second: Any) -> bool:
    return first.shape == second.shape and np.allclose(first, second, rtol=1e-5, atol=1e-7, equal_nan=True)
