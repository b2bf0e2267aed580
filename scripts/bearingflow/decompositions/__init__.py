"""Decompositions: `decompose(signals (..., N), **options) -> (..., K, N)`, and optionally a `SEARCH_SPACE`."""
