"""ASMC with every parameter resolved."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from coalhmm.asmc import emissions, steps
from coalhmm.asmc.chain import build_chain
from coalhmm.asmc.decoder import AsmcDecoder
from coalhmm.asmc.observe import Observer
from coalhmm.asmc.settings import Settings
from coalhmm.asmc.sweep import Chain
from coalhmm.data import mismatches
from coalhmm.data.arrays import Array, Floats
from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.decoder import Field
from coalhmm.data.history import SizeHistory
from coalhmm.data.joined import Joined, join
from coalhmm.data.outputs import Request
from coalhmm.data.windows import BASES, window_starts
from coalhmm.errors import InputError
from coalhmm.simd import LANES

# A default window holds this many expected mismatches, or this many expected recombinations, or a mixture.
WINDOW_MISMATCHES, WINDOW_RECOMBINATIONS = 1.25, 1.0
_MOST_WINDOW_MISMATCHES = 10.0
_OLDEST_HAZARD = 27.0  # intervals that the prior reaches with less than exp(-27) join the last one before


@dataclass(frozen=True)
class AsmcModel:
    settings: Settings
    request: Request
    history: SizeHistory
    grid: Floats
    emissions: emissions.Emissions
    fineness: float = 1.0  # default windows are this many times shorter

    batch = LANES

    @classmethod
    def build(
        cls, cohort: Cohort, history: SizeHistory, grid: Floats, settings: Settings, request: Request
    ) -> "AsmcModel":
        """Work out the emissions, from the sites of all contigs together."""
        starts, first = _reachable(history, grid), cohort.contigs[0].haplotypes
        mutation_rate = None
        if settings.data == "sequence":
            mutation_rate = cohort.exposure / sum(data.called.length for data in cohort.haplotypes)
        if mutation_rate is not None and settings.emission == "pair":
            bin_exposure = mutation_rate * first.bin_size if first.bin_size > 1 else 0.0
            false_rate = 2 * settings.genotype_error * cohort.num_sites / cohort.exposure
            table = emissions.window_emissions(history.interval_means(starts), false_rate, bin_exposure)
        else:
            if first.bin_size > 1:
                raise InputError(
                    f"{cohort.source} holds bins, not sites. Use --data sequence --emission pair."
                )
            table = emissions.site_emissions(
                history,
                starts,
                emissions.site_spectrum(cohort.contigs),
                samples=settings.samples_for(first.num_haplotypes),
                mutation_rate=mutation_rate,
                folded=not all(contig.haplotypes.ancestral for contig in cohort.contigs),
                pair_only=settings.emission == "pair",
                genotype_error=settings.genotype_error,
            )
        return cls(settings, request, history, grid, table)

    @property
    def fields(self) -> Mapping[str, Field]:
        return self.request.fields

    @property
    def coordinates(self) -> Mapping[str, tuple[str, Array]]:
        means, masses = self.history.interval_means(self.grid), self.history.interval_masses(self.grid)
        return self.request.coordinates(self.grid, mean=means, prior=masses)

    @property
    def parameters(self) -> Mapping[str, Any]:
        return {
            "method": "asmc",
            **asdict(self.settings),
            "times": self.grid.tolist(),
            "prior_times": self.history.times.tolist(),
            "prior_sizes": self.history.sizes.tolist(),
        }

    def _window_starts(self, joined: Joined) -> Floats:
        if self.settings.window is not None:
            return window_starts(BASES, joined.starts, joined.ends, self.settings.window, steps.MOST_STEPS)
        return default_window_starts(joined, self.history.mean_time * self.fineness)

    @property
    def starts(self) -> Floats:
        """Of the intervals that are states."""
        return _reachable(self.history, self.grid)

    def prepare(self, contigs: Sequence[Contig], positions: Sequence[Array]) -> AsmcDecoder:
        joined = join(contigs, positions, with_mutation=self.settings.data == "sequence")
        layout, chain, observer = self.lay_out(joined)
        return AsmcDecoder(
            chain, observer, self.request, layout.position_step, self.history, self.starts, len(self.grid)
        )

    def lay_out(self, joined: Joined) -> tuple[steps.Steps, Chain, Observer]:
        sequence, counts = self.settings.data == "sequence", self.emissions.counts
        data, step_site = joined.contig.haplotypes, None
        if counts:
            layout = steps.window_steps(joined, self._window_starts(joined))
            rows = np.ones(len(layout.morgans) + 1, np.int64)
        else:
            fillers = steps.empty_starts(joined, self._window_starts(joined)) if sequence else np.zeros(0)
            layout = steps.site_steps(joined, fillers)
            step_site = np.where(np.diff(layout.first_site) > 0, layout.first_site[:-1], -1)
            rows = np.append(emissions.site_rows(data), 0)[step_site]
        cut = mismatches.cut(joined.contig, layout.edges) if sequence else None
        exposures = np.zeros(len(rows)) if cut is None else np.maximum(np.diff(cut.window_edges), 0)
        if counts and (expected := 2 * self.history.mean_time * exposures.max()) > _MOST_WINDOW_MISMATCHES:
            raise InputError(
                f"A window of {self.settings.window:g} bases expects {expected:.0f} mismatches, so it would "
                f"span many trees; the limit is {_MOST_WINDOW_MISMATCHES:.0f}. Give a narrower --window."
            )
        chain = build_chain(
            self.history,
            self.starts,
            self.settings.transitions,
            self.emissions,
            morgans=layout.morgans,
            rows=rows,
            exposures=exposures,
            exact=self.settings.exact,
        )
        observer = Observer(
            data.alleles,
            data.alleles[:0] if data.unobserved is None else data.unobserved,
            layout.first_site,
            step_site,
            None if cut is None or cut.is_complete else cut,
        )
        return layout, chain, observer


def default_window_starts(joined: Joined, mean_time: float) -> Floats:
    return steps.scaled_starts(
        joined, 2 * mean_time / WINDOW_MISMATCHES, 2 * mean_time / WINDOW_RECOMBINATIONS
    )


def _reachable(history: SizeHistory, grid: Floats) -> Floats:
    starts = grid[history.hazard(grid) < _OLDEST_HAZARD]
    if len(starts) < 2:
        raise InputError(
            f"The prior (mean TMRCA {history.mean_time:g} generations) puts every pair in the first "
            f"interval, which ends at {grid[1]:g}. Check that --times is in generations."
        )
    return starts
