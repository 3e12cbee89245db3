"""Segments that are identical by descent (IBD)."""

from coalhmm.analyses.ibd.find import find_ibd
from coalhmm.analyses.ibd.findings import IbdSegments
from coalhmm.analyses.ibd.table import write_segments

__all__ = ["IbdSegments", "find_ibd", "write_segments"]
