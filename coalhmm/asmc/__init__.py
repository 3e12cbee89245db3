"""ASMC: the discrete-time decoder for array and sequence data."""
