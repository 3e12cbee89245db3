"""The IBD caller with every parameter resolved."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from coalhmm.analyses.ibd import jobs
from coalhmm.analyses.ibd.ages import SPACING
from coalhmm.analyses.ibd.chain import Tables, shortest_callable, switch_chance, tables_of, time_grid
from coalhmm.analyses.ibd.decoder import Groups, IbdDecoder
from coalhmm.analyses.ibd.layout import Layout, count_steps, heterozygous_sites, lay_out
from coalhmm.analyses.ibd.search import build_index
from coalhmm.analyses.ibd.settings import FREQUENT_SWITCHES, MOST_ERROR, IbdSettings
from coalhmm.asmc.emissions import Emissions, window_emissions
from coalhmm.asmc.model import AsmcModel
from coalhmm.asmc.settings import Settings
from coalhmm.data.arrays import Array, Bools, Ints
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.history import Prior
from coalhmm.data.noise import Noise
from coalhmm.data.outputs import Request
from coalhmm.data.pairs import Pairs, PairsBetween
from coalhmm.errors import InputError
from coalhmm.prepare.noisy import NoiseClasses
from coalhmm.simd import LANES

_SMALL_JOB = 2e7  # pairs times sites: a fraction of a second
_LISTED_PAIRS, _HAPLOTYPES_FOR_ALL = 1024, 4  # in a group
_FEWEST_MISMATCHES = 5.0  # if chance gives fewer in the shortest match, nearly everything matches
_SWITCH_MISMATCHES = 0.4  # a switch inside a window may leave a mismatch on both haplotypes
_SWITCH_MISCALLS = 0.2  # on an array: without them, the chain of four pairings takes young tracts for older
_CLUSTERING = 1.15  # miscalls are at sites, which are much denser in places than on average
_MARKER_HETEROZYGOSITY = 0.35  # at the common sites that are searched
_LEAST_SHARE = 0.15  # of the length that earns a score of 0.1; shorter scraps are left out
_MOST_HAZARD = 5.0
_LENGTH_MARGIN = 0.8  # a match may be this much shorter than the segment that is called on it


def _shortest(prior: Prior, max_time: float, score: float) -> float:
    return min(shortest_callable(history, max_time, score) for history in prior.histories)


@dataclass(frozen=True)
class IbdModel:
    """`asmc` and `pair_only` have an entry for each history. `shortest` is None to decode everything."""

    settings: IbdSettings
    groups: Groups
    prior: Prior
    asmc: Sequence[AsmcModel]
    pair_only: Sequence[Emissions | None]
    shortest: float | None  # Morgans
    noise: Noise | None
    classes: NoiseClasses
    site_density: float  # for each called base
    mutation_rate: float  # 0 on an array

    @classmethod
    def build(cls, cohort: Cohort, prior: Prior, settings: IbdSettings, listed: Pairs | None) -> "IbdModel":
        """`listed` is None for all pairs. Pairs between two groups must be those of whole individuals."""
        for history in prior.histories:
            if history.hazard(settings.max_time) > _MOST_HAZARD:
                raise InputError(
                    f"Under this prior (mean TMRCA {history.mean_time:,.0f} generations) nearly every pair "
                    f"is younger than --max-time {settings.max_time:g}. Check that it is in generations."
                )
        grid, is_array = time_grid(prior.histories, settings.max_time), settings.data == "array"
        error, morgans = settings.genotype_error, sum(contig.morgans for contig in cohort.contigs)
        if is_array and settings.switch_rate >= FREQUENT_SWITCHES:
            switch = 100 * settings.switch_rate * morgans / max(cohort.num_sites, 1)
            error = min(error + _SWITCH_MISCALLS * switch, MOST_ERROR)
        options = Settings(
            data=settings.data,
            emission="csfs" if is_array else "pair",
            genotype_error=error,
        )

        def models(options: Settings) -> list[AsmcModel]:
            return [
                AsmcModel.build(cohort, each, grid, options, Request(["mean"])) for each in prior.histories
            ]

        asmc = models(options)
        pair_only = [m.emissions for m in models(replace(options, emission="pair"))] if is_array else None

        owner, sites = cohort.samples.owner, cohort.num_sites
        groups = Groups(owner, jobs.partners(cohort.samples, settings.switch_rate > 0), _HAPLOTYPES_FOR_ALL)
        if isinstance(listed, PairsBetween):
            groups = replace(groups, between=listed)
        elif listed is not None:
            groups = replace(groups, listed=listed, size=_LISTED_PAIRS)
        length = _shortest(prior, settings.max_time, settings.min_score)
        length = max(length, _LENGTH_MARGIN * settings.min_cm / 100)
        matches = groups.listed is None and settings.search != "all"
        if matches and settings.search == "auto":
            differences = sum(heterozygous_sites(contig.haplotypes) for contig in cohort.contigs)
            is_selective = differences * length >= _FEWEST_MISMATCHES * morgans
            matches = is_selective and groups.num_pairs * sites > _SMALL_JOB
        if matches:
            groups = replace(groups, size=int(np.clip(len(owner) // 16, 32, 128)))
        bases = sum(data.called.length for data in cohort.haplotypes)
        return cls(
            settings,
            groups,
            prior,
            asmc,
            pair_only or [None] * len(asmc),
            length if matches else None,
            cohort.noise,
            NoiseClasses.of(cohort),
            sites / bases,
            0.0 if is_array else cohort.exposure / bases,
        )

    @property
    def parameters(self) -> Mapping[str, Any]:
        return {
            "method": "ibd",
            **asdict(self.settings),
            "search": "all" if self.shortest is None else "matches",
            **{name: self.asmc[0].parameters[name] for name in ("times", "prior_times", "prior_sizes")},
        }

    def thread_bytes(self, cohort: Cohort) -> float:
        """About what a thread holds: each lane's symbols, and if all is decoded its posteriors."""
        steps = max(count_steps(contig, self.settings.data, self.mean_time) for contig in cohort.contigs)
        tracks = (4 + 4 * len(self.asmc[0].grid) / SPACING) * (
            1 + (self.settings.switch_rate >= FREQUENT_SWITCHES)
        )
        return 2e6 + steps * LANES * (3 + tracks * (self.shortest is None))

    @property
    def mean_time(self) -> float:
        return max(history.mean_time for history in self.prior.histories)

    def task_of(self, contigs: Sequence[Contig], counted: Bools) -> Callable[[int], Mapping[str, Array]]:
        return replace(self.prepare(contigs), counted=counted).rows

    def _kinds_of(self, first: Ints, second: Ints) -> Ints:
        return np.array([self.prior.history_of(first, second), self.classes(first, second)])

    def _tables(self, layout: Layout, history: int, noise_class: int) -> Tables:
        settings, model, noise = self.settings, self.asmc[history], self.classes.kinds[noise_class]
        if settings.data == "array":
            false = 2 * settings.genotype_error * layout.data.num_sites
            return tables_of(model, self.pair_only[history], layout, settings, false)
        bases, bin_size = max(layout.data.called.length, 1), layout.data.bin_size
        is_frequent = settings.switch_rate >= FREQUENT_SWITCHES
        error = settings.genotype_error * (1 if is_frequent else _CLUSTERING)
        false = 2 * max(error, noise.genotype_error * noise.seen) * self.site_density * bases
        if is_frequent:
            switches = 200 * settings.switch_rate * layout.mean_distance * len(layout.run)
            false += _SWITCH_MISMATCHES * switches
        emissions = window_emissions(
            noise.seen * model.history.interval_means(model.grid[: len(model.emissions.rates)]),
            false / (bases * self.mutation_rate),
            self.mutation_rate * bin_size * (bin_size > 1),
        )
        return tables_of(replace(model, emissions=emissions), None, layout, settings, false)

    def _searched_error(self) -> float:
        """The miscalls that the search allows for: those of all but the worst few individuals."""
        if self.noise is None:
            return self.settings.genotype_error
        false = self.noise.false_rate / max(self.site_density, 1e-12)
        lost = (1 - self.noise.sensitivity) * _MARKER_HETEROZYGOSITY
        return max(self.settings.genotype_error, float(np.quantile(false + lost, 0.9)) / 2)

    def prepare(self, contigs: Sequence[Contig]) -> IbdDecoder:
        settings, partner = self.settings, self.groups.partner
        layout = lay_out(contigs, data=settings.data, mean_time=self.mean_time, max_gap=settings.max_gap)
        index, least_length = None, _LEAST_SHARE * _shortest(self.prior, settings.max_time, 0.1)
        if self.shortest is not None:
            switch = switch_chance(layout, settings.switch_rate)
            index = build_index(
                layout, partner, self.shortest, self._searched_error(), switch, self.groups.between
            )
        tables_for = cache(partial(self._tables, layout))
        return IbdDecoder(
            settings,
            self.groups,
            layout,
            index,
            self._kinds_of,
            tables_for,
            least_length,
            np.ones(len(contigs), bool),
        )
