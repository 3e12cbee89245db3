"""When populations split, and whether genes flowed afterwards."""

from coalhmm.analyses.split.estimate import estimate_splits
from coalhmm.analyses.split.result import Split, SplitEstimates, half_time

__all__ = ["Split", "SplitEstimates", "estimate_splits", "half_time"]
