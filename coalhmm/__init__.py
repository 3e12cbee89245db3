"""Pairwise coalescence times along the genome."""

from importlib import import_module
from typing import Any

from coalhmm.version import __version__

# Names are imported on first use, so that `coalhmm --help` loads no numerical library.
_HOMES = {
    "Execution": "run.execution",
    "Haplotypes": "data.haplotypes",
    "GammaMixture": "xsmc.prior",
    "InputError": "errors",
    "SizeHistory": "data.history",
    "annotate": "analyses.annotation",
    "partition_heritability": "analyses.annotation",
    "scan_selection": "analyses.selection",
    "decode_asmc": "analyses.decode_asmc",
    "decode_xsmc": "analyses.decode_xsmc",
    "estimate_size_history": "analyses.size_history",
    "export": "io.export",
    "finalise": "run.store",
    "find_ibd": "analyses.ibd",
    "impute": "analyses.imputation",
    "inspect": "analyses.inspection",
    "load": "io.load",
    "path_table": "analyses.paths",
    "paths_at": "analyses.paths",
    "plot_tmrca": "plot.tmrca",
    "xsmc_marginal": "analyses.xsmc_marginal",
    "size_history": "io.histories",
}
__all__ = ["__version__", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'coalhmm' has no attribute {name!r}")
    return getattr(import_module(f"coalhmm.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
