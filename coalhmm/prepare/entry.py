"""The one way in: every analysis gets its data from `prepare`, so they all agree on what the data say."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from coalhmm.data.arrays import Array, Ints
from coalhmm.data.cohort import Cohort, missing_rate
from coalhmm.data.decoder import Model
from coalhmm.data.haplotypes import Haplotypes, Samples
from coalhmm.data.history import Prior, SizeHistory
from coalhmm.data.noise import Noise
from coalhmm.data.pairs import Pairs
from coalhmm.errors import InputError, require_choice
from coalhmm.prepare.callset import model_call_set
from coalhmm.prepare.learnt_map import with_learnt_map
from coalhmm.prepare.load import Unread, open_input
from coalhmm.prepare.mixed import by_prior
from coalhmm.prepare.noisy import by_noise
from coalhmm.prepare.pairs import Panel, choose_pairs, crosses_individuals, resolve_pairs
from coalhmm.prepare.phase import across_individuals
from coalhmm.prepare.positions import position_chooser
from coalhmm.prepare.prior import resolve_prior
from coalhmm.prepare.refusals import require_calls, require_old_times, require_plausible

if TYPE_CHECKING:
    import tskit

USUAL_ERROR = 0.001  # for analyses that must allow for some miscalls, where the data show no rate

Source: TypeAlias = "Cohort | Unread | Haplotypes | tskit.TreeSequence | str | Path"


@dataclass(frozen=True, eq=False)
class Prepared:
    """What an engine needs. The cohort's parameters hold every choice that was made.

    Attributes:
        genotype_error: The chance that an allele at a site is miscalled; None if nothing shows it.
    """

    cohort: Cohort
    pairs: Pairs
    positions: list[Array]
    genotype_error: float | None

    @cached_property
    def prior(self) -> Prior:
        if isinstance(self.cohort.prior, Prior) and self.cohort.parameters["data"] == "sequence":
            require_plausible(self.cohort.prior, self.cohort)
        return resolve_prior(self.cohort, self.genotype_error)

    def prior_at_all_times(self) -> Prior:
        """`prior`, for an analysis whose answer depends on old times too."""
        if self.cohort.parameters["data"] == "array" and not isinstance(self.cohort.prior, Prior):
            require_old_times(self.prior, self.cohort)
        return self.prior

    def false_time(self, genotype_error: float) -> float:
        """The generations of divergence that would give a pair as many mismatches as these errors do."""
        return genotype_error * self.cohort.num_sites / self.cohort.exposure

    def model(
        self, prior: Prior, build: Callable[[SizeHistory, float], Model], panel: Ints | None = None
    ) -> Model:
        """Decode each pair with `build(its history, its genotype error)`."""

        def with_noise(history: SizeHistory) -> Model:
            with_error = cache(partial(build, history))
            return by_noise(self.cohort, with_error(self.genotype_error or 0.0), with_error, panel)

        return by_prior(prior, with_noise)


def opened(source: Source) -> Unread:
    if isinstance(source, Unread):
        return source
    if not isinstance(source, Cohort):
        return open_input(source)
    rates = {
        kind: all(getattr(own, kind) for own in source.contigs) for kind in ("recombination", "mutation")
    }
    return Unread(source.source, rates, source.prior, None, lambda check: source)


def read_cohort(source: Source, check: Callable[[Samples], object] = lambda samples: None) -> Cohort:
    """From a cohort, or from anything that `load` takes."""
    return opened(source).read(check)


def check_error(genotype_error: float | None) -> None:
    if genotype_error is not None and not 0 <= genotype_error < 0.5:
        raise InputError(
            f"--genotype-error (for each allele) must be from 0 to below 0.5, got {genotype_error}."
        )


def as_array(cohort: Cohort) -> Cohort:
    require_calls(cohort)
    return replace(
        cohort, contigs=tuple(own for own in cohort.contigs if own.haplotypes.num_sites) or cohort.contigs
    )


def as_sequence(cohort: Cohort, genotype_error: float | None = None) -> Cohort:
    """A stated `genotype_error` takes the place of the false heterozygotes that the data show."""
    if "left_out" not in cohort.parameters:
        require_calls(cohort)
        cohort = model_call_set(cohort).usable()
    if genotype_error is None:
        return cohort
    each, bases = np.ones(len(cohort.samples.names)), sum(own.called.length for own in cohort.haplotypes)
    noise = cohort.noise or Noise(each, 0 * each, 0.0)
    return replace(
        cohort, noise=replace(noise, false_rate=each * 2 * genotype_error * cohort.num_sites / bases)
    )


def prepare(
    source: Source,
    *,
    data: str,
    pairs: Any = "all",
    at: Any = None,
    genotype_error: float | None = None,
    seed: int = 1,
    needs_map: bool = True,
    pools: bool = False,
) -> Prepared:
    """Check the options, read the genotypes if they are not yet read, and decide what they say.

    An analysis that `pools` draws on all pairs, whichever it reports.
    """
    require_choice("data", data, ("array", "sequence"))
    check_error(genotype_error)
    if not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"The seed must be a whole number from 0, got {seed}.")
    choose_positions, unread = None if at is None else position_chooser(at), opened(source)
    if not unread.has_rate[kind := "mutation" if data == "sequence" else "recombination"]:
        raise missing_rate(kind)
    if data == "array" and unread.prior == "watterson":
        raise InputError(
            "Watterson's estimate needs every variant, but an array's SNPs were chosen. Leave out "
            "--demography to learn the prior from shared haplotypes, or give a history."
        )
    # Only Python can list numbers, which may be nodes and so cannot be checked by the names alone.
    by_name = isinstance(pairs, str | Path) or (
        isinstance(pairs, list | Panel) and isinstance(source, Unread)
    )
    cohort = unread.read(lambda samples: by_name and resolve_pairs(samples, unread.name, pairs, seed))
    chosen = choose_pairs(cohort, pairs, seed)
    compared = choose_pairs(cohort) if pools else chosen
    cohort = as_sequence(cohort, genotype_error) if data == "sequence" else as_array(cohort)
    cohort = with_learnt_map(cohort, data, needs_rate=needs_map)
    if any(own.unsure is not None for own in cohort.haplotypes):
        crosses = crosses_individuals(compared, cohort.samples)
        cohort = cohort.with_haplotypes(
            across_individuals(own) if crosses else replace(own, unsure=None) for own in cohort.haplotypes
        )
    choices = {"data": data, "seed": seed, "genotype_error": genotype_error or 0.0}
    if not isinstance(pairs, Panel):
        choices["pairs"] = str(pairs or "within") if isinstance(pairs, str | int | Path | None) else "listed"
    if isinstance(at, str | int | float | Path):
        choices["at"] = str(at)
    cohort = replace(cohort, parameters={**cohort.parameters, **choices})
    return Prepared(cohort, chosen, choose_positions(cohort) if choose_positions else [], genotype_error)
