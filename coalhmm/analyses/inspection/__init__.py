"""What an input holds and what is wrong with it, before anything is decoded."""

from coalhmm.analyses.inspection.summary import FREQUENCY_EDGES, Inspection, inspect

__all__ = ["FREQUENCY_EDGES", "Inspection", "inspect"]
