"""A seeded genetic map with human-like hotspots, which needs no download."""

import numpy as np

from coalhmm.data.rates import RateMap

SPACING = 40_000  # mean bases between hotspots
WIDTH = 2_000
HOT_SHARE = 0.75  # of all crossovers
REGION = 500_000  # bases over which the broad rate varies


def hotspot_map(length: float, mean_rate: float, seed: int) -> RateMap:
    """Hotspots of log-normal strength over a background, both scaled by a broad log-normal rate.

    >>> round(hotspot_map(1e6, 1e-8, seed=1).mean_rate * 1e8, 9)
    1.0
    """
    rng = np.random.default_rng([seed, 1])
    cells = int(np.ceil(length / WIDTH))
    hot = rng.random(cells) < WIDTH / SPACING
    strength = hot * rng.lognormal(-0.5, 1.0, cells) * SPACING / WIDTH
    broad = rng.lognormal(0.0, 0.5, cells * WIDTH // REGION + 1)[np.arange(cells) * WIDTH // REGION]
    rates = broad * (1 - HOT_SHARE + HOT_SHARE * strength)
    edges = np.minimum(np.arange(cells + 1) * WIDTH, length)
    cumulative = np.append(0.0, np.cumsum(rates * np.diff(edges)))
    changes = np.concatenate([[True], rates[1:] != rates[:-1], [True]])
    return RateMap(edges[changes], cumulative[changes] * (mean_rate * length / cumulative[-1]))
