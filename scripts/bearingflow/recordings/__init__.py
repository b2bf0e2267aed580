"""Recordings: where they are, how to read them, and a simulated rig."""
