"""The scan for recent positive selection, by the density of recent coalescence (DRC)."""

from coalhmm.analyses.selection.null import effective_count
from coalhmm.analyses.selection.scan import Scan, scan_selection
from coalhmm.analyses.selection.significance import assess

__all__ = ["Scan", "assess", "effective_count", "scan_selection"]
