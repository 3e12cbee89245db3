"""The IBD caller with every parameter resolved."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from coalhmm.analyses.ibd import jobs
from coalhmm.analyses.ibd.chain import chain_of, shortest_callable, time_grid
from coalhmm.analyses.ibd.decoder import Groups, IbdDecoder
from coalhmm.analyses.ibd.layout import count_steps, lay_out
from coalhmm.analyses.ibd.posterior import Weights
from coalhmm.analyses.ibd.search import build_index
from coalhmm.analyses.ibd.settings import IbdSettings
from coalhmm.asmc.emissions import Emissions
from coalhmm.asmc.model import AsmcModel
from coalhmm.asmc.settings import Settings
from coalhmm.data.arrays import Array
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.history import Prior
from coalhmm.data.outputs import Request
from coalhmm.data.pairs import Pairs
from coalhmm.errors import InputError
from coalhmm.simd import LANES

_SMALL_JOB = 2e7  # pairs times sites: a fraction of a second
_LISTED_PAIRS, _HAPLOTYPES_FOR_ALL = 1024, 4  # in a group
_FEWEST_MISMATCHES = 5.0  # if chance gives fewer in the shortest match, nearly everything matches
_LEAST_MISMATCH = 0.003  # relative to an unrelated pair's: even a young tract may end at this very step
_LEAST_SHARE = 0.15  # of the length that earns a score of 0.1; shorter scraps are left out
_MOST_HAZARD = 5.0
_LENGTH_MARGIN = 0.8  # a match may be this much shorter than the segment that is called on it


def _shortest(prior: Prior, max_time: float, score: float) -> float:
    return min(shortest_callable(history, max_time, score) for history in prior.histories)


def _heterozygous(data: Haplotypes) -> float:
    """The number of sites at which two haplotypes are expected to differ."""
    copies, observed = data.allele_counts
    return float(np.sum(2 * copies * (observed - copies) / np.maximum(observed, 1) ** 2))


@dataclass(frozen=True)
class IbdModel:
    """`asmc` and `pair_only` have an entry for each history. `shortest` is None to decode everything."""

    settings: IbdSettings
    groups: Groups
    prior: Prior
    asmc: Sequence[AsmcModel]
    pair_only: Sequence[Emissions | None]
    shortest: float | None  # Morgans

    @classmethod
    def build(cls, cohort: Cohort, prior: Prior, settings: IbdSettings, listed: Pairs | None) -> "IbdModel":
        for history in prior.histories:
            if history.hazard(settings.max_time) > _MOST_HAZARD:
                raise InputError(
                    f"Under this prior (mean TMRCA {history.mean_time:,.0f} generations) nearly every pair "
                    f"is younger than --max-time {settings.max_time:g}. Check that it is in generations."
                )
        grid, is_array = time_grid(prior.histories, settings.max_time), settings.data == "array"
        options = Settings(
            data=settings.data,
            emission="csfs" if is_array else "pair",
            genotype_error=settings.genotype_error,
        )

        def models(options: Settings) -> list[AsmcModel]:
            return [
                AsmcModel.build(cohort, each, grid, options, Request(["mean"])) for each in prior.histories
            ]

        asmc = models(options)
        pair_only = [m.emissions for m in models(replace(options, emission="pair"))] if is_array else None

        count, sites = len(cohort.samples.owner), cohort.num_sites
        length = _shortest(prior, settings.max_time, settings.min_score)
        length = max(length, _LENGTH_MARGIN * settings.min_cm / 100)
        matches = listed is None and settings.search != "all"
        if matches and settings.search == "auto":
            morgans = sum(contig.morgans for contig in cohort.contigs)
            differences = sum(_heterozygous(contig.haplotypes) for contig in cohort.contigs)
            is_selective = differences * length >= _FEWEST_MISMATCHES * morgans
            matches = is_selective and count * (count - 1) / 2 * sites > _SMALL_JOB
        shortest, size = None, _HAPLOTYPES_FOR_ALL if listed is None else _LISTED_PAIRS
        if matches:
            shortest, size = length, int(np.clip(count // 16, 32, 128))
        groups = Groups(jobs.partners(cohort.samples, settings.switch_rate > 0), listed, size)
        return cls(settings, groups, prior, asmc, pair_only or [None] * len(asmc), shortest)

    @property
    def parameters(self) -> Mapping[str, Any]:
        return {
            "method": "ibd",
            **asdict(self.settings),
            "search": "all" if self.shortest is None else "matches",
            "times": self.asmc[0].grid.tolist(),
        }

    def thread_bytes(self, cohort: Cohort) -> float:
        """About what a thread holds: each lane's symbols, and if all is decoded its posterior and age."""
        steps = max(count_steps(contig, self.settings.data, self.mean_time) for contig in cohort.contigs)
        return 2e6 + steps * LANES * (3 + 8 * (self.shortest is None))

    @property
    def mean_time(self) -> float:
        return max(history.mean_time for history in self.prior.histories)

    def task_of(self, contigs: Sequence[Contig]) -> Callable[[int], Mapping[str, Array]]:
        return self.prepare(contigs).rows

    def prepare(self, contigs: Sequence[Contig]) -> IbdDecoder:
        settings, partner = self.settings, self.groups.partner
        layout = lay_out(contigs, data=settings.data, mean_time=self.mean_time, max_gap=settings.max_gap)
        heterozygous = max(1.0, _heterozygous(layout.data))
        switches = 100 * settings.switch_rate * layout.mean_distance * len(layout.run)
        switch = float(min(0.25, switches / min(heterozygous, len(layout.run) / 2 + 1)))
        least = _LEAST_MISMATCH + 2 * settings.genotype_error * layout.data.num_sites / heterozygous

        weights = []
        for model in self.asmc:
            times = model.history.interval_means(model.grid[: len(model.emissions.rates)]).astype(np.float32)
            mismatch = (times / model.history.mean_time + least).astype(np.float32)
            weights.append(Weights(times[: np.searchsorted(model.grid, settings.max_time)], mismatch, switch))
        chains = [
            chain_of(*both, layout) for both in zip(self.asmc, self.pair_only, strict=True) if layout.run.size
        ]
        index, least_length = None, _LEAST_SHARE * _shortest(self.prior, settings.max_time, 0.1)
        if self.shortest is not None:
            index = build_index(layout, partner, self.shortest, settings.genotype_error, switch)
        return IbdDecoder(settings, self.groups, layout, index, self.prior, chains, weights, least_length)
