"""The recent history that a cohort shows, and whether it shows one at all."""

from dataclasses import dataclass

import numpy as np

from coalhmm.data.arrays import Bools
from coalhmm.data.cohort import Cohort
from coalhmm.data.history import SizeHistory
from coalhmm.errors import InputError
from coalhmm.sizes import cells, sharing
from coalhmm.sizes.ancient import with_ancient
from coalhmm.sizes.recent import STARTS, TIMES, Recent, fit_recent

# Pairs times cells. Past these, more individuals add less than the error of the model itself.
WORK_FOR_ESTIMATE, WORK_FOR_PRIOR = 1e9, 6e7
FEWEST_INDIVIDUALS = 10
_SHORTEST_CM = 3.0  # of the longest contig
_MOST_INBREEDING = 0.25
_USUAL_MISCALLS = 0.001  # each further 0.001 would make Ne up to 4% too large
_MAP_STEP, _MOST_MAP_ERROR = 0.005, 0.2  # Morgans
_OLDEST, _SEGMENTS, _MOST_ERROR, _FEWEST_TIMES = 450.0, 10.0, 0.9, 4


class NoRecentHistory(InputError):
    """The message is a cause, and then a remedy."""


@dataclass(frozen=True, eq=False)
class Learnt:
    """A fit, and those of its `TIMES` that the data support."""

    cohort: Cohort
    fit: Recent
    supported: Bools
    individuals: int

    @property
    def history(self) -> SizeHistory:
        """At all times: level towards the present, and with a rough guess at the old sizes."""
        first = int(self.supported.argmax())
        recent = SizeHistory(np.append(0, STARTS[first + 1 :]), np.exp(self.fit.log_sizes[first:]))
        return with_ancient(recent, self.cohort.contigs, cells.diploids(self.cohort))

    @property
    def parameters(self) -> dict[str, float]:
        found = self.fit.sharing
        return {
            "individuals_compared": self.individuals,
            "related_pairs_left_out": found.related,
            "cm_compared": round(100 * found.morgans, 1),
        }


def _supported(fit: Recent) -> Bools:
    """From the first well-known time to the last. Between them, a sudden change widens the errors."""
    reach = cells.CELL * sharing.EDGES[1:][fit.sharing.distances.any(axis=1)][-1]
    is_seen = (TIMES * reach > 1) & (TIMES < _OLDEST) & (np.cumsum(fit.segments) >= _SEGMENTS)
    is_known = is_seen & (fit.errors < _MOST_ERROR)
    return np.logical_or.accumulate(is_known) & np.logical_or.accumulate(is_known[::-1])[::-1]


def _map_error(cohort: Cohort) -> float:
    """A map that was learnt from the sample misses about half as much unevenness as it shows."""
    if cohort.parameters.get("recombination_map") != "learnt":
        return 0.0
    bases = [
        np.diff(
            own.genetic_map.reaching(own.genetic_map.at(data.start) + np.arange(0, own.morgans, _MAP_STEP))
        )
        for own, data in zip(cohort.contigs, cohort.haplotypes, strict=True)
    ]
    return min(float(np.log(np.concatenate(bases)).var()) / 2, _MOST_MAP_ERROR)


def learn_recent(cohort: Cohort, genotype_error: float | None, work: float) -> Learnt:
    """It needs the map but no phase, and the same cohort always gives the same."""
    rows, lengths = cells.diploids(cohort), [100 * own.morgans for own in cohort.contigs]
    if len(rows) < FEWEST_INDIVIDUALS:
        raise NoRecentHistory(
            f"it has only {2 * len(rows)} well-called haplotypes. Load at least {FEWEST_INDIVIDUALS} diploids"
        )
    if max(lengths) < _SHORTEST_CM:
        raise NoRecentHistory(
            f"its longest contig has only {max(lengths):.2g} cM. Check the map's units, and load at least "
            f"{_SHORTEST_CM:g} cM"
        )
    rows = rows[: max(FEWEST_INDIVIDUALS, int(np.sqrt(200 * work * cells.CELL / sum(lengths))))]
    error = _USUAL_MISCALLS if genotype_error is None else genotype_error
    laid_out = cells.lay_out(cohort.contigs, rows, error)
    if laid_out is not None and laid_out.inbreeding > _MOST_INBREEDING:
        raise NoRecentHistory(
            f"it lacks {laid_out.inbreeding:.0%} of the heterozygotes that its allele frequencies predict. "
            "For inbred lines add --inbred, and of several populations choose one with --samples"
        )
    found = laid_out and sharing.measure(laid_out, len(rows))
    if found and found.distances.any():
        fit = fit_recent(found, _map_error(cohort))
        if (supported := _supported(fit)).sum() >= _FEWEST_TIMES:
            return Learnt(cohort, fit, supported, len(rows))
    raise NoRecentHistory(
        f"its {len(rows):,} individuals share too few haplotypes that its {cohort.num_sites:,} SNPs on "
        f"{sum(lengths):,.0f} cM can show. Load more samples or more chromosomes"
    )
