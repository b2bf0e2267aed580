"""From recordings to labelled windows: resampling, splits, noise and storage."""
