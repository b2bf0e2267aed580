"""Feature sets: `extract(signals (..., N), *, options) -> (..., F)`."""
