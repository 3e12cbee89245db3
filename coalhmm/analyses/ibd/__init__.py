"""Segments that are identical by descent (IBD)."""

from coalhmm.analyses.ibd.find import find_ibd
from coalhmm.analyses.ibd.table import as_hap_ibd

__all__ = ["as_hap_ibd", "find_ibd"]
