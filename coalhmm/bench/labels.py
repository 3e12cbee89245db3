"""How tables and figures name metrics and methods."""

import math
from dataclasses import dataclass, replace

from coalhmm.bench.method import Method
from coalhmm.bench.methods import known_methods
from coalhmm.bench.metrics import AGE_BANDS, TRACK_METRICS

HIGHER, LOWER = math.inf, -math.inf


@dataclass(frozen=True)
class Label:
    """`best` is `HIGHER`, `LOWER` or the ideal value. A pure number has no `unit`."""

    name: str
    unit: str
    best: float
    meaning: str

    @property
    def title(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    @property
    def better(self) -> str:
        return {HIGHER: "higher", LOWER: "lower"}.get(self.best, f"nearer {self.best:g}")

    def verdict(self, baseline: float, lower: float, upper: float) -> str:
        """Whether every difference from `lower` to `upper` makes the baseline's value better, or worse.

        >>> [LABELS["bias"].verdict(-0.2, *ends) for ends in ((0.1, 0.3), (0.1, 0.5), (-0.2, -0.1), (-1, 1))]
        ['better', '', 'worse', '']
        """
        if not (lower > 0 or upper < 0):
            return ""
        if math.isinf(self.best):
            return "better" if (lower > 0) == (self.best > 0) else "worse"
        nearer = {abs(baseline + end - self.best) < abs(baseline - self.best) for end in (lower, upper)}
        return "" if len(nearer) > 1 else "better" if nearer.pop() else "worse"


_ROWS = {
    "kinship_r2": ("Kinship r²", "", HIGHER, "r² across pairs of each pair's mean time over positions."),
    "site_r2": ("Per-site r²", "", HIGHER, "r² across positions of each position's mean time over pairs."),
    "pointwise_r2": ("Pointwise r²", "", HIGHER, "r² with the true time, across every pair and position."),
    "rmse": ("RMSE", "generations", LOWER, "Root mean squared error of the coalescence time."),
    "bias": ("Relative bias", "", 0, "Mean estimate over mean true time, minus 1."),
    "err_a": ("Absolute error", "generations", LOWER, "Mean absolute error of the coalescence time."),
    "err_b": ("Absolute log₁₀ error", "", LOWER, "Mean absolute log₁₀ of estimate over true time."),
    "log_rmse": ("RMSE of ln T", "", LOWER, "Root mean squared error of the logarithm of the time T."),
    "log_bias": ("Bias of ln T", "", 0, "Mean error of the logarithm of the time T."),
    "coverage": ("95% coverage", "", 0.95, "Share of true times inside the method's central 95% interval."),
    "ibd_auprc": ("IBD auPRC", "", HIGHER, "Area under precision against the recall that all methods reach."),
    "ibd_average_precision": (
        "IBD average precision",
        "",
        HIGHER,
        "Area under precision against all recall.",
    ),
    "history_error": ("Error of Ne", "RMS log₁₀", LOWER, "Error of the size history, over log time."),
    "seconds": ("Decoding time", "CPU s", LOWER, "Processor time of decoding, on one thread."),
    "preparation_seconds": ("Preparation time", "CPU s", LOWER, "Loading, compiling, files and tables."),
    "peak_mb": ("Peak memory", "MB", LOWER, "The most resident memory of the run or of a program it ran."),
}
LABELS = {metric: Label(*row) for metric, row in _ROWS.items()}


def _add_variant(metric: str, of: str, qualifier: str, meaning: str) -> None:
    plain = LABELS[of]
    LABELS[metric] = replace(plain, name=f"{plain.name}, {qualifier}", meaning=f"{plain.meaning} {meaning}")


def _add_variants() -> None:
    for prefix, estimate in {"map": "MAP", "median": "median"}.items():
        for metric in TRACK_METRICS:
            _add_variant(f"{prefix}_{metric}", metric, estimate, f"The estimate is the {estimate}.")
    starts = list(AGE_BANDS.values())
    for band, start, end in zip(AGE_BANDS, starts, [*starts[1:], None], strict=True):
        ages = (
            f"over {start:,.0f}"
            if not end
            else f"{start:,.0f} to {end:,.0f}"
            if start
            else f"under {end:,.0f}"
        )
        for metric in ("log_rmse", "log_bias"):
            _add_variant(
                f"{metric}_{band}",
                metric,
                f"ages {ages} generations",
                "Only where the true T is in that range.",
            )


_add_variants()


def is_ours(method: Method) -> bool:
    """Whether it is one of coalhmm's own, and not a peer or a user's."""
    return any(method.run is known.run and known.version is None for known in known_methods().values())


def our_names() -> set[str]:
    return {name for name, method in known_methods().items() if is_ours(method)}


def marked(name: str, ours: bool) -> str:
    """The mark is not "ours", which in a user's paper would mean that paper's authors."""
    return f"{name} (coalhmm)" if ours else name
