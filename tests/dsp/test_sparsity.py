import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bearingflow.dsp.sparsity import compute_entropy


@given(st.lists(st.integers(0, 10**9), min_size=2, max_size=50, unique=True))
def test_entropy_matches_scipy(numbers):
    values = np.array(numbers, float)
    assert compute_entropy(values) == pytest.approx(stats.entropy(values), abs=1e-9)


def test_zeros_are_uniform_and_a_spike_is_sparse():
    values = np.zeros((2, 100), np.float32)
    values[1, 7] = 1e20
    assert compute_entropy(values) == pytest.approx([np.log(100), 0], abs=1e-5)
