"""The blocks of the `signature` features."""
