"""Noise types. Each module defines `generate(length, rng)`, which returns `length` samples of noise at any scale."""
