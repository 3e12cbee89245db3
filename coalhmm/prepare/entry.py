"""The one way in: every analysis gets its data from `prepare`, so they all agree on what the data say."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from coalhmm.data.arrays import Array
from coalhmm.data.cohort import Cohort, missing_rate
from coalhmm.data.haplotypes import Haplotypes, Samples
from coalhmm.data.history import Prior
from coalhmm.data.pairs import Pairs
from coalhmm.errors import InputError, require_choice
from coalhmm.io.history_files import Populations
from coalhmm.prepare.gaps import without_gaps
from coalhmm.prepare.load import Unread, open_input
from coalhmm.prepare.pairs import Panel, choose_pairs, resolve_pairs
from coalhmm.prepare.positions import position_chooser
from coalhmm.prepare.prior import resolve_prior
from coalhmm.prepare.suitability import require_sequence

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
        return resolve_prior(self.cohort)

    @property
    def false_time(self) -> float:
        """The generations of divergence that would give a pair as many mismatches as errors do."""
        return (self.genotype_error or 0.0) * self.cohort.num_sites / self.cohort.exposure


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


def prepare(
    source: Source,
    *,
    data: str,
    pairs: Any = "all",
    at: Any = None,
    genotype_error: float | None = None,
    seed: int = 1,
    needs_map: bool = True,
) -> Prepared:
    """Check the options, read the genotypes if they are not yet read, and decide what they say."""
    require_choice("data", data, ("array", "sequence"))
    check_error(genotype_error)
    if not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"The seed must be a whole number from 0, got {seed}.")
    choose_positions, unread = None if at is None else position_chooser(at), opened(source)
    for kind, needed in (("recombination", needs_map), ("mutation", data == "sequence")):
        if needed and not unread.has_rate[kind]:
            raise missing_rate(kind)
    if data == "array" and not isinstance(unread.prior, Prior | Populations):
        raise InputError(
            "Array data cannot show their own size history, because their SNPs were chosen. Give "
            "--demography FILE or MODEL:POPULATION, or --population-size N."
        )
    # Only Python can list numbers, which may be nodes and so cannot be checked by the names alone.
    by_name = isinstance(pairs, str | Path) or (
        isinstance(pairs, list | Panel) and isinstance(source, Unread)
    )
    cohort = unread.read(lambda samples: by_name and resolve_pairs(samples, unread.name, pairs, seed))
    chosen = choose_pairs(cohort, pairs, seed)
    if data == "sequence":
        cohort = without_gaps(cohort)
        require_sequence(cohort)
    choices = {"data": data, "seed": seed, "genotype_error": genotype_error or 0.0}
    if not isinstance(pairs, Panel):
        choices["pairs"] = str(pairs or "within") if isinstance(pairs, str | int | Path | None) else "listed"
    if isinstance(at, str | int | float | Path):
        choices["at"] = str(at)
    cohort = replace(cohort, parameters={**cohort.parameters, **choices})
    return Prepared(cohort, chosen, choose_positions(cohort) if choose_positions else [], genotype_error)
