"""The recombination and mutation rates of each contig: from numbers, maps or the stdpopsim catalogue."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.rates import RateMap
from coalhmm.errors import InputError, listing, require_positive
from coalhmm.io.contigs import canonical, is_known, look_up, rows_by_contig
from coalhmm.io.history_files import ModelRate
from coalhmm.io.maps import ANY_CONTIG, HIGHEST_RATE, MapRows, as_rate_map, mutation_rates, read_genetic_map
from coalhmm.io.masks import read_bed
from coalhmm.io.text import Table

log = logging.getLogger(__name__)


def sites_outside(data: Haplotypes, rates: RateMap) -> int:
    """How many sites lie beyond the ends of a map."""
    if rates.is_only_a_rate:
        return 0
    return int(((data.positions < rates.positions[0]) | (data.positions > rates.positions[-1])).sum())


@dataclass
class Rate:
    """One kind of rate: a map, a number for where there is no map, or else the model's or the species'."""

    kind: str  # "recombination" or "mutation"
    source: Any
    flat: float | None
    units: str | None = None
    of_model: float | None = None
    share: float = 1.0  # of the rate, that takes effect

    def __post_init__(self) -> None:
        name = f"The {self.kind} rate"
        if self.flat is not None:
            require_positive(name, self.flat, or_zero=self.kind == "recombination")
            if self.flat >= HIGHEST_RATE:
                raise InputError(f"{name} is per base per generation, such as 1.2e-8, got {self.flat}.")
        if self.units not in (None, "cM", "M") or (self.units and not self.paths):
            raise InputError(f"--map-units is cM or M and needs a map file, got {self.units!r}.")
        if len(self.entries) == 1 and isinstance(only := next(iter(self.entries.values())), MapRows):
            self.entries[next(iter(self.entries))] = only.parse(self.units)  # it is sure to be needed

    @property
    def paths(self) -> list[Any]:
        if isinstance(self.source, str | Path):
            return [self.source]
        return list(self.source) if isinstance(self.source, list | tuple) else []

    def calibrated(self, model: ModelRate, has_species: bool) -> "Rate":
        """A published model's sizes and times hold only with the rates that it was fitted with."""
        fitted = model.fitted
        if model.estimated and self.flat is None and self.source is None and not has_species:
            log.info(
                "The %s rate is %.4g, which was fitted with the size history.", self.kind, model.estimated
            )
            return replace(self, flat=model.estimated)
        if model.shares:
            log.info("Selfing or cloning leaves %.3g of the %s rate in effect.", model.share, self.kind)
            return replace(self, share=model.share)
        if fitted and self.flat is None and self.source is None and has_species:
            log.info("The %s rate is %.4g, with which the demographic model was fitted.", self.kind, fitted)
            return replace(self, of_model=fitted)
        if fitted and self.flat is not None and abs(self.flat / fitted - 1) > 0.05:
            note = "The demographic model was fitted with a %s rate of %.4g, not %.4g."
            log.warning(note, self.kind, fitted, self.flat)
        return self

    def typical(self) -> float | None:
        """The number that was given, or else the mean of the first contig's bedGraph, or the model's rate."""
        rows = next(iter(self.entries.values()), None)
        if isinstance(rows, Table):
            return mutation_rates(rows, 0, self.flat).mean_rate
        return self.of_model or self.flat

    def resolve(self, contigs: Sequence[Haplotypes], species: Any) -> list[RateMap | None]:
        maps = self._nominal(contigs, species)
        return maps if self.share == 1 else [own and own.scaled(self.share) for own in maps]

    def _nominal(self, contigs: Sequence[Haplotypes], species: Any) -> list[RateMap | None]:
        if self.source is not None:
            return self._mapped(contigs)
        if self.flat is not None:
            return [RateMap.flat(self.flat)] * len(contigs)
        return [None] * len(contigs) if species is None else self._of_species(contigs, species)

    def _of_species(self, contigs: Sequence[Haplotypes], species: Any) -> list[RateMap | None]:
        genome = species.genome
        own = {
            canonical(name): getattr(chromosome, f"{self.kind}_rate")
            for chromosome in genome.chromosomes
            for name in (chromosome.id, *chromosome.synonyms)
        }
        mean = getattr(genome, f"mean_{self.kind}_rate")
        rates = [
            own.get(canonical(data.contig), mean) if is_known(data.contig, data.named) else mean
            for data in contigs
        ]
        if self.of_model:  # a chromosome that does not recombine stays so
            rates = [rate and self.of_model for rate in rates]
        else:
            named = listing(f"{rate:.4g}" for rate in dict.fromkeys(rates))
            log.info("The %s rate of %s is %s.", self.kind, species.id, named)
        flat = {rate: RateMap.flat(rate) for rate in rates}
        return [flat[rate] for rate in rates]

    def _require_named(self, path: object, entries: dict[str, Any], count: int) -> None:
        if ANY_CONTIG in entries and count > 1:
            raise InputError(
                f"{path} does not say which contig it maps, and there are several. Add a contig column, "
                "put the contig in the file's name (chr2), or choose one with --region."
            )

    @cached_property
    def entries(self) -> dict[str, Any]:
        """Each contig's map, or its rows of a file."""
        if isinstance(self.source, dict):
            return {canonical(name): own for name, own in self.source.items()}
        entries: dict[str, Any] = {} if self.paths else {ANY_CONTIG: self.source}
        for path in self.paths:
            found = (
                read_genetic_map(path) if self.kind == "recombination" else rows_by_contig(read_bed(path), 0)
            )
            self._require_named(path, found, len(self.paths))
            if both := entries.keys() & found.keys():
                raise InputError(f"{path} maps contig {listing(both)}, as does an earlier map. Give one.")
            entries |= found
        return entries

    def _mapped(self, contigs: Sequence[Haplotypes]) -> list[RateMap | None]:
        entries, name = self.entries, listing(self.paths) or f"The {self.kind} map"
        self._require_named(name, entries, len(contigs) if self.paths else 1)
        found = [
            entries.get(ANY_CONTIG, look_up(entries, data.contig, named=data.named, source=name))
            for data in contigs
        ]
        unmapped = [data.contig for data, entry in zip(contigs, found, strict=True) if entry is None]
        if len(unmapped) == len(contigs) or (unmapped and self.flat is None):
            others = (
                f", --{self.kind}-rate for the others, or a --region" if len(unmapped) < len(contigs) else ""
            )
            raise InputError(
                f"{name} is a map of chromosome {listing(entries) or '(none)'}, but the input has contig "
                f"{listing(unmapped)}. Give the map of each contig{others}."
            )
        if self.flat is not None and not unmapped and not isinstance(found[0], Table):
            raise InputError(f"{name} covers every contig. Give a {self.kind} map or a rate, not both.")
        maps = [self._parsed(entry, data) for data, entry in zip(contigs, found, strict=True)]
        outside = np.array([sites_outside(data, own) for data, own in zip(contigs, maps, strict=True)])
        sites = np.array([data.num_sites for data in contigs])
        worst = int((2 * outside - sites).argmax())
        data, own = contigs[worst], maps[worst]
        if 2 * outside[worst] > sites[worst] and (len(contigs) == 1 or outside[worst] > sites.sum() / 100):
            raise InputError(
                f"{name} covers {data.contig}:{own.positions[0]:.0f}-{own.positions[-1]:.0f}, but "
                f"{outside[worst]:,} of {data.num_sites:,} sites lie outside it. Check the genome build "
                "and the chromosome, or choose a --region."
            )
        if outside.any():
            rates = listing(f"{own.mean_rate:.3g}" for own, count in zip(maps, outside, strict=True) if count)
            log.warning(
                "%s: %s of %s sites lie beyond its ends, where it is extended at its mean rate, %s per base "
                "per generation. If that is unexpected, check the genome build.",
                *(name, f"{outside.sum():,}", f"{sites.sum():,}", rates),
            )
        return list(maps)

    def _parsed(self, entry: Any, data: Haplotypes) -> RateMap:
        if entry is None:
            return RateMap.flat(self.flat or 0.0)
        if isinstance(entry, MapRows):
            return entry.parse(self.units)
        return (
            mutation_rates(entry, data.origin, self.flat) if isinstance(entry, Table) else as_rate_map(entry)
        )
