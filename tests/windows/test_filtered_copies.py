from collections import Counter

import numpy as np
import pytest
from scipy import signal

from bearingflow.recordings.simulator import simulate
from bearingflow.windows.dataset import iter_window_batches
from bearingflow.windows.filtered_copies import find_filtered_copies
from bearingflow.windows.summaries import summarise_recordings
from bearingflow.windows.table import concatenate_windows

RATE = 12_000
COPIES = {
    "decimated": lambda samples: (signal.decimate(samples, 2), RATE / 2),
    "upsampled": lambda samples: (signal.resample(samples, len(samples) * 147 // 40), 44_100),
    "low_pass": lambda samples: (signal.sosfilt(signal.butter(4, 0.2, output="sos"), samples), RATE),
    "high_pass_segment": lambda samples: (signal.lfilter([1, -0.9], 1, samples)[7_001:19_000], RATE),
}


def cut_windows(recordings, labels, seed):
    rows = [{"name": str(index), "label": label} for index, label in enumerate(labels)]
    settings = {"sample_rate": None, "resample": True, "split_by": "strictest", "seed": seed}
    return concatenate_windows(
        list(iter_window_batches(recordings.__getitem__, rows, layout={"length": 256, "hop": 256}, **settings))
    )


@pytest.mark.parametrize("name", COPIES)
def test_resampled_or_filtered_copy_stays_in_the_subset_of_its_source(name):
    labels = ["inner", "inner", "outer", "outer"]
    recordings = [(simulate(label, seconds=2, seed=seed).samples, RATE) for seed, label in enumerate(labels)]
    recordings.append(COPIES[name](recordings[1][0]))
    windows = cut_windows(recordings, [*labels, "inner"], seed=0)
    assert [metadata["group"] for metadata in windows.metadata["recordings"].values()] == [0, 1, 2, 3, 1]
    assert len(set(windows.split[np.isin(windows.recording, ["1", "4"])] == "test")) == 1


def test_segment_from_end_of_long_recording_is_found():
    noise = np.random.default_rng(0).standard_normal(2**22 + 2**16, np.float32)
    assert find_filtered_copies([noise, noise[-30_001:]].__getitem__, 2) == [(0, 1)]


def test_shared_tones_impacts_or_silence_are_not_copies():
    noise, time = np.random.default_rng(0).standard_normal((4, 2, 20_000)), np.arange(20_000)
    recordings = [
        *(np.sin(0.3 * time) + np.sin(0.31 * time) + 0.02 * noise[0]),
        *(signal.lfilter([1], [1, -1, 0.9], time % 113 == 0) + 0.01 * noise[1]),
        *(1000 * (time == 10_000) + 0.01 * noise[2]),
        *(noise[3] * (time > 9000)),
    ]
    assert not find_filtered_copies(recordings.__getitem__, len(recordings))


def test_search_reads_each_recording_once_however_many_candidates_it_has():
    rng = np.random.default_rng(0)
    source = rng.standard_normal(40_000, np.float32)
    recordings = [np.roll(source, 640 * index) + 0.1 * rng.standard_normal(40_000, np.float32) for index in range(8)]
    read_counts = Counter()

    def load_recording(index):
        read_counts[index] += 1
        return recordings[index], 12_000

    _, pairs = summarise_recordings(load_recording, [{"name": str(index), "label": "a"} for index in range(8)])
    assert len(pairs) > 8
    assert read_counts == dict.fromkeys(range(8), 2)  # for its summary, and for the search
