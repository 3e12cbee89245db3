"""Population size through time."""

from coalhmm.analyses.size_history.estimate import estimate_each_sample, estimate_size_history
from coalhmm.analyses.size_history.result import SizeEstimate

__all__ = ["SizeEstimate", "estimate_each_sample", "estimate_size_history"]
