"""Timings. Each runs with nothing beside it."""
