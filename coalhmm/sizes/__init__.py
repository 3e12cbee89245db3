"""The engine that fits a size history to pairs of sequences."""
