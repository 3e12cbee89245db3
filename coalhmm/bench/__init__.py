"""Simulate, decode and score against true coalescence times."""
