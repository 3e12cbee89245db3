"""How far estimated times lie from the true ones."""

import numpy as np

from coalhmm.data.arrays import Array, Floats
from coalhmm.data.history import SizeHistory

TRACK_METRICS = ("kinship_r2", "site_r2", "pointwise_r2", "rmse", "bias", "err_a", "err_b")
# Each band's name and start, in generations.
AGE_BANDS = {"under_100": 0, "100_to_1k": 100, "1k_to_10k": 1e3, "10k_to_100k": 1e4, "over_100k": 1e5}
_ENDINGS = ("", *(f"_{band}" for band in AGE_BANDS))
LOG_METRICS = tuple(name + ending for name in ("log_rmse", "log_bias") for ending in _ENDINGS)
YOUNGEST = 1.0  # generations; `err_b` takes logarithms, and a MAP estimate can be 0
_ROWS_VALUES = 1 << 16  # small enough that the temporaries stay in cache


def r2(x: Array, y: Array) -> float:
    """Squared Pearson correlation; NaN if either is constant."""
    if not (np.ptp(x) and np.ptp(y)):
        return float("nan")
    x, y = (np.ravel(values) - np.mean(values, dtype=np.float64) for values in (x, y))
    return _ratio((x @ y) ** 2, (x @ x) * (y @ y))


def _ratio(above: float, below: float) -> float:
    return float(above / below) if below > 0 else float("nan")


class TrackErrors:
    """Scores of a (pairs, positions) track, added a block of pairs at a time.

    | Metric         | Meaning                                                              |
    |----------------|----------------------------------------------------------------------|
    | `kinship_r2`   | r2 across pairs of each pair's mean over positions                   |
    | `site_r2`      | r2 across positions of each position's mean over pairs               |
    | `pointwise_r2` | r2 across every pair and position                                    |
    | `rmse`         | root mean squared error, in generations                              |
    | `bias`         | mean estimate over mean truth, minus 1                               |
    | `err_a`        | mean absolute error, in generations                                  |
    | `err_b`        | mean absolute log10 of estimate over truth, both floored at 1        |
    """

    def __init__(self) -> None:
        self.by_pair: list[Floats] = []
        self.by_site: Floats | float = 0.0
        self.products = np.zeros((2, 2))
        self.errors = np.zeros(3)

    def add(self, estimate: Array, truth: Array) -> None:
        step = max(1, _ROWS_VALUES // truth.shape[1])
        for start in range(0, len(truth), step):
            both = np.array([estimate[start : start + step], truth[start : start + step]], np.float64)
            self.by_pair.append(both.mean(axis=2))
            self.by_site = self.by_site + both.sum(axis=1)
            x, y = both.reshape(2, -1)
            self.products += [[x @ x, x @ y], [x @ y, y @ y]]
            error, ratio = np.abs(x - y), np.maximum(x, YOUNGEST) / np.maximum(y, YOUNGEST)
            self.errors += [error @ error, error.sum(), np.abs(np.log10(ratio)).sum()]

    def scores(self) -> dict[str, float]:
        by_pair, by_site = np.hstack(self.by_pair), np.asarray(self.by_site)
        count, means = by_pair.shape[1] * by_site.shape[1], by_pair.mean(axis=1)
        covariance = self.products / count - np.outer(means, means)
        variances = np.where(covariance.diagonal() > 1e-12 * means**2, covariance.diagonal(), 0.0)
        return {
            "kinship_r2": r2(*by_pair),
            "site_r2": r2(*by_site),
            "pointwise_r2": _ratio(covariance[0, 1] ** 2, variances.prod()),
            "rmse": float(np.sqrt(self.errors[0] / count)),
            "bias": float(means[0] / means[1] - 1),
            "err_a": float(self.errors[1] / count),
            "err_b": float(self.errors[2] / count),
        }


def log_times(times: Array) -> Array:
    return np.log(np.maximum(times, YOUNGEST))


def mean_log_from_quantiles(lower: Array, median: Array, upper: Array) -> Array:
    """The mean of ln T by the three-point rule that is exact for a cubic function of a normal variable."""
    tail = 0.5 / 1.959964**2
    ends = log_times(lower) + log_times(np.where(np.isfinite(upper), upper, median))
    return tail * ends + (1 - 2 * tail) * log_times(median)


class LogErrors:
    """The RMSE and the mean error of ln T, in all and in each band of true age."""

    def __init__(self) -> None:
        self.sums = np.zeros((3, len(AGE_BANDS)))

    def add(self, log_estimate: Array, truth: Array) -> None:
        band = np.searchsorted(list(AGE_BANDS.values()), truth.ravel(), "right") - 1
        error = (log_estimate - log_times(truth)).ravel()
        self.sums += [np.bincount(band, weights, len(AGE_BANDS)) for weights in (None, error, error**2)]

    def scores(self) -> dict[str, float]:
        scores = {}
        columns = [self.sums.sum(axis=1), *self.sums.T]
        for ending, (count, total, squares) in zip(_ENDINGS, columns, strict=True):
            scores[f"log_rmse{ending}"] = _ratio(squares, count) ** 0.5
            scores[f"log_bias{ending}"] = _ratio(total, count)
        return scores


def track_scores(estimate: Array, truth: Array) -> dict[str, float]:
    """Every one of `TRACK_METRICS`.

    >>> track_scores(np.array([[2.0, 4.0], [6.0, 8.0]]), np.array([[1.0, 2.0], [3.0, 4.0]]))["bias"]
    1.0
    """
    errors = TrackErrors()
    errors.add(estimate, truth)
    return errors.scores()


def history_error(estimate: SizeHistory, truth: SizeHistory) -> float:
    """RMS of log10(estimated / true size), over log time between the true 1% and 99% quantiles of TMRCA."""
    times = np.geomspace(truth.quantile(0.01), truth.quantile(0.99), 400)
    return float(np.sqrt(np.mean(np.log10(estimate.size_at(times) / truth.size_at(times)) ** 2)))
