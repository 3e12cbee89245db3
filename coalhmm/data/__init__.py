"""Checked values that every other layer shares."""
