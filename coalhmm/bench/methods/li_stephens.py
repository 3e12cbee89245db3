"""The copying model of Li and Stephens (2003), from the package lshmm.

It estimates no times, so it is scored by `coalhmm.bench.neighbours` and not by the benchmark's metrics.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from coalhmm.analyses.imputation.matching import Typed
from coalhmm.bench.method import Unavailable
from coalhmm.data import bits
from coalhmm.data.arrays import Array, Floats, Ints


def _call(name: str, panel: Array, query: Array, **options: Any) -> Any:
    try:
        import lshmm
    except ImportError:
        raise Unavailable("not installed: install coalhmm with its peers extra, for lshmm") from None
    with warnings.catch_warnings(action="ignore"):  # it warns of the mutation probability, whatever is given
        return getattr(lshmm, name)(np.ascontiguousarray(panel), query[None].copy(), 1, **options)


@dataclass(frozen=True)
class LiStephens:
    """With n haplotypes, it switches over d Morgans with probability `1 - exp(-4 Ne d / n)`.

    Panels are (sites, haplotypes) of 0 and 1; queries may hold -1. It can be `impute`'s `copying`.
    """

    population_size: float

    def _parameters(self, size: int, morgans: Floats) -> dict[str, Any]:
        theta = 1 / (1 / np.arange(1, max(size, 2))).sum()  # their equations A2 and A3
        switch = -np.expm1(-4 * self.population_size * np.diff(morgans, prepend=morgans[0]) / size)
        return {"prob_recombination": switch, "prob_mutation": float(theta / (2 * (size + theta)))}

    def viterbi(self, panel: Array, query: Array, morgans: Floats) -> Ints:
        return _call("viterbi", panel, query, **self._parameters(panel.shape[1], morgans))[0]

    def posterior(self, panel: Array, query: Array, morgans: Floats) -> Array:
        parameters = self._parameters(panel.shape[1], morgans)
        forward, scales, _ = _call("forwards", panel, query, **parameters)
        backward = _call("backwards", panel, query, normalisation_factor_from_forward=scales, **parameters)
        return (forward * backward).astype(np.float32)

    def __call__(self, typed: Typed, target: int) -> Array:
        rows, sites = np.append(np.arange(typed.panel_size), typed.panel_size + target), len(typed.morgans)
        calls = bits.unpack(typed.alleles[rows], sites).astype(np.int8)
        if typed.unobserved is not None:
            calls[bits.unpack(typed.unobserved[rows], sites)] = -1
        return self.posterior(calls[:-1].T, calls[-1], typed.morgans)
