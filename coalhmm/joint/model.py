"""The pooled decoder with every parameter resolved."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.data import bits
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.decoder import Field, Model
from coalhmm.data.fingerprint import fingerprint
from coalhmm.data.history import Prior
from coalhmm.data.outputs import Request
from coalhmm.joint.decoder import JointDecoder
from coalhmm.joint.layout import Layout
from coalhmm.joint.pooling import Pooling
from coalhmm.joint.tilt import Grid, Network
from coalhmm.joint.witnesses import MOST_WITNESSES
from coalhmm.simd import LANES

CONSTANTS = Path(__file__).with_name("constants.json")


def fitted_networks(data: str) -> tuple[Network, ...]:
    """One for each round. `python -m coalhmm.bench.fit_joint` fits them."""
    rounds = json.loads(CONSTANTS.read_text())[data]
    return tuple(Network(*(np.array(own[name], np.float32) for name in Network._fields)) for own in rounds)


def choose_witnesses(cohort: Cohort) -> Ints:
    """The best called of each run of haplotypes, so that they keep the sample's make-up."""
    count = len(cohort.samples.owner)
    unseen = (bits.row_sums(data.unobserved) for data in cohort.haplotypes if data.unobserved is not None)
    lacking = sum(unseen, np.zeros(count))
    runs = np.array_split(np.arange(count), min(count, MOST_WITNESSES))
    return np.array([run[lacking[run].argmin()] for run in runs])


@dataclass(frozen=True)
class JointModel:
    """`pairwise` gives each pair's posterior on `grid`."""

    pairwise: Model
    request: Request
    data: str
    prior: Prior
    grid: Floats
    fineness: float
    witnesses: Ints
    networks: Sequence[Network]

    batch = LANES

    @property
    def fields(self) -> Mapping[str, Field]:
        return self.request.fields

    @property
    def coordinates(self) -> Mapping[str, tuple[str, Array]]:
        shared = {name: own for name, own in self.pairwise.coordinates.items() if self.request.uses(own[0])}
        return {**self.request.coordinates(self.grid), **shared}

    @property
    def parameters(self) -> Mapping[str, Any]:
        pooled = {"witnesses": len(self.witnesses), "constants": fingerprint(self.networks)}
        return {**self.pairwise.parameters, "method": "joint", **pooled}

    @cached_property
    def _intervals(self) -> tuple[Floats, Floats]:
        """The mean time and the prior mass of each, over the pairs of witnesses."""
        histories, pairs = self.prior.histories, np.triu_indices(len(self.witnesses), 1)
        counts = np.bincount(
            self.prior.history_of(*self.witnesses[np.array(pairs)]), minlength=len(histories)
        )
        masses = np.array([own.interval_masses(self.grid) for own in histories]) * counts[:, None] + 1e-200
        means = np.average([own.interval_means(self.grid) for own in histories], axis=0, weights=masses)
        return means, masses.sum(axis=0) / masses.sum()

    @property
    def mean_time(self) -> float:
        return float(np.dot(*self._intervals))

    @property
    def window_time(self) -> float:
        """A pair of this time expects about one event in a window of sequence."""
        return self.mean_time * self.fineness

    def pooling(self, contigs: Sequence[Contig], positions: Sequence[Array]) -> Pooling:
        layout = Layout.of(contigs, positions, self.data, self.window_time)
        pairwise = self.pairwise.prepare(layout.contigs, layout.anchors)
        return Pooling(
            pairwise, layout, Grid.of(*self._intervals), self.mean_time, self.witnesses, self.networks
        )

    def prepare(self, contigs: Sequence[Contig], positions: Sequence[Array]) -> JointDecoder:
        """Every contig has a position."""
        return JointDecoder(self.pooling(contigs, positions), self.request, self.prior, self.grid)
