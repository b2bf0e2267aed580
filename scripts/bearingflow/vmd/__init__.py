"""Variational mode decomposition, and the parameter search and mode selection of any decomposition."""

from bearingflow.vmd.decomposition import Decomposition, decompose

__all__ = ["Decomposition", "decompose"]
