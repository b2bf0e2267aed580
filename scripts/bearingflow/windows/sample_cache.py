"""A cache of resampled recordings, for passes that read a data set several times."""

from collections.abc import Callable
from functools import lru_cache

from bearingflow.arrays import FloatArray

MAX_CACHED_SAMPLES = 2**26


def cache_samples(load: Callable[[int], FloatArray]) -> Callable[[int], FloatArray]:
    """Return `load` with a cache of its first results, up to `MAX_CACHED_SAMPLES`, and of its two latest results.

    The first results are never evicted: sequential passes over a larger data set would never hit an LRU cache.
    """
    cache: dict[int, FloatArray] = {}
    remaining_count = MAX_CACHED_SAMPLES

    @lru_cache(maxsize=2)
    def load_cached(index: int) -> FloatArray:
        nonlocal remaining_count
        if index in cache:
            return cache[index]
        samples = load(index)
        if samples.size <= remaining_count:
            cache[index], remaining_count = samples, remaining_count - samples.size
        return samples

    return load_cached
