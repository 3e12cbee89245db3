"""What the modules that reproduce the two papers have in common."""
