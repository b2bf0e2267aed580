import numpy as np

from bearingflow.windows import sample_cache


def test_cache_keeps_first_results_within_limit_and_two_latest(monkeypatch):
    monkeypatch.setattr(sample_cache, "MAX_CACHED_SAMPLES", 25)
    loaded_indices = []

    @sample_cache.cache_samples
    def load_samples(index):
        loaded_indices.append(index)
        return np.full(10, index)

    requested_indices = [0, 1, 2, 3, 4, 3, 0, 1, 2]
    assert [load_samples(index)[0] for index in requested_indices] == requested_indices
    assert loaded_indices == [0, 1, 2, 3, 4, 2]
