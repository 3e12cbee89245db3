"""`load`: genotypes, masks, rates and the prior, read and checked into one `Cohort`."""

import inspect
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ParamSpec

import numpy as np

from coalhmm.data.cohort import Cohort, Contig, Guidance
from coalhmm.data.haplotypes import Haplotypes, Samples
from coalhmm.data.history import SizeHistory
from coalhmm.data.merge import merge
from coalhmm.errors import InputError, listing, require_positive
from coalhmm.io import models, sources
from coalhmm.io.contigs import Region
from coalhmm.io.histories import open_demography
from coalhmm.io.history_files import Populations, Units
from coalhmm.io.masks import Bed, MaskSource, SampleMasks
from coalhmm.io.output import plain
from coalhmm.io.reading import Reading, ReadOptions
from coalhmm.io.samples import SampleList
from coalhmm.io.text import PathLike, bare_suffix
from coalhmm.prepare.masks import Masks
from coalhmm.prepare.phase import with_phase_judged
from coalhmm.prepare.prior import pair_priors
from coalhmm.prepare.rates import Rate
from coalhmm.prepare.spans import silent_scaffolds, with_flanks

log = logging.getLogger(__name__)
Arguments = ParamSpec("Arguments")

RULES = {
    "failed_filter": "records that failed FILTER, ignored",
    "failed_calls": "calls whose FT failed, set missing",
    "unsupported_calls": "calls without reads or quality to support them, set missing",
    "no_genotypes": "records without GT, ignored",
    "not_snp": "indels and other non-SNP records, left out",
    "multiallelic": "sites with two or more carried ALT bases, left out",
    "repeated": "SNP records at repeated positions, left out",
    "reference": "records without a variant, taken as called bases",
    "other_allele_calls": "calls of *, indel or symbolic alleles at SNPs, set missing",
    "residual_heterozygotes": "heterozygous calls in inbred lines, set missing",
    "mixed_ploidy": "samples both haploid and diploid, whose second haplotype is missing where haploid",
    "masked": "sites outside the masks, left out",
    "empty_contigs": "contigs without called bases or usable records, left out",
}


@dataclass(frozen=True)
class Unread:
    """An input whose options and side files are checked, and whose genotypes are still to be read.

    `read(check)` calls `check` with the samples, all taken as diploid, as soon as it has their names.
    """

    name: str
    has_rate: Mapping[str, bool]
    prior: Any
    mutation_rate: float | None
    read: Callable[[Callable[[Samples], object]], Cohort]


def open_input(
    source: Any,
    *,
    mutation_rate: float | None = None,
    mutation_map: Any = None,
    genetic_map: Any = None,
    map_units: str | None = None,
    recombination_rate: float | None = None,
    learn_map: bool = True,
    species: str | None = None,
    demography: Any = None,
    population_size: float | None = None,
    populations: PathLike | Mapping[str, str] | None = None,
    time_units: str | None = None,
    generation_time: float | None = None,
    bin_size: int | None = None,
    samples: SampleList | None = None,
    region: str | None = None,
    keep_mask: MaskSource | None = None,
    exclude_mask: MaskSource | None = None,
    sample_keep_masks: SampleMasks | None = None,
    sample_exclude_masks: SampleMasks | None = None,
    find_gaps: bool = True,
    ancestral: bool = False,
    inbred: bool = False,
    assume_sequence: bool = False,
    trust_calls: bool = False,
    progress: Callable[[int], None] | None = None,
) -> Unread:
    """Read genotypes with their rates and prior. docs/inputs.md gives the formats and the rules.

    Args:
        source: A path, a tree sequence or `Haplotypes`, or a list of them with the same samples.
        mutation_rate, recombination_rate: Per base per generation. Beside a map, for what it lacks.
        genetic_map, mutation_map: Files, an `msprime.RateMap` or `RateMap`, or such objects by contig.
        learn_map: Where there is no map, learn local recombination rates from the sample; else keep one rate.
        map_units: `"cM"` or `"M"`, for a map file whose values leave doubt.
        species: A stdpopsim ID, which supplies the rates that are not given.
        demography: Whatever `size_history` takes, `"auto"` or `"watterson"`.
        population_size: A constant diploid size, instead of `demography`.
        populations: Each sample's population in `demography`, so that each pair gets its own prior.
        time_units, generation_time: For a history file that does not give its units.
        bin_size: Bases in each bin of a `.psmcfa` or `.psmc` file; 100 by default, as in PSMC.
        samples: Names, or a file of them. Their order is kept.
        region: `CONTIG` or `CONTIG:FIRST-LAST`.
        keep_mask, exclude_mask: BED files, or a `Mask` in the input's own coordinates.
        sample_keep_masks, sample_exclude_masks: Such masks by sample, or a file of samples and BED paths.
        find_gaps: Treat stretches without any record as uncalled, where no genealogy explains them.
        ancestral: REF, or allele 0, is the ancestral allele. Tree sequences always say so.
        inbred: Take one haplotype from each sample.
        assume_sequence: Accept the data as sequence even if they look like an array.
        trust_calls: Take the calls of sequence as they are: infer no mask and no errors from them.
        progress: Called with the number of records in each batch that is read.
    """
    given = {name: plain(value) for name, value in locals().items() if name != "progress"}
    inputs = list(source) if isinstance(source, list | tuple) else [source]
    if not inputs:
        raise InputError("No input was given.")
    _check_bin_size(bin_size, [*inputs, demography])
    recombination = Rate("recombination", genetic_map, recombination_rate, map_units)
    mutation = Rate("mutation", mutation_map, mutation_rate)
    organism = models.find_species(species) if species else None
    if organism and time_units == "years" and generation_time is None:
        generation_time = organism.generation_time
    units = Units(
        mutation_rate=mutation_rate or (organism.genome.mean_mutation_rate if organism else None),
        time_units=time_units,
        generation_time=generation_time,
        bin_size=bin_size or 100,
    )
    model = _demography(demography, population_size, organism, units)
    if populations is not None and not isinstance(model, Populations):
        raise InputError("--populations needs a --demography of several populations.")
    if isinstance(model, Populations):
        mutation = mutation.calibrated(model.mutation_rate, organism is not None)
        recombination = recombination.calibrated(model.recombination_rate, organism is not None)

    masks = Masks(
        region=Region.parse(region) if region is not None else None,
        keep=None if keep_mask is None else Bed.read(keep_mask),
        exclude=None if exclude_mask is None else Bed.read(exclude_mask),
        sample_keep=sample_keep_masks,
        sample_exclude=sample_exclude_masks,
    )
    name, readers = listing(map(sources.describe, inputs), 3), list(map(sources.reader_of, inputs))
    chosen = samples if samples is None or isinstance(samples, str | Path) else list(samples)

    def read(check: Callable[[Samples], object]) -> Cohort:
        def check_samples(names: Sequence[str]) -> None:
            expected = Samples(tuple(names), np.full(len(names), 2 - inbred))
            if len(inputs) == 1:  # the samples of several are put in one order later
                masks.by_sample(expected.names)
            if isinstance(model, Populations) and (
                populations is not None or not any(map(sources.is_trees, inputs))
            ):
                pair_priors(model, expected, populations, {})
            check(expected)

        options = ReadOptions(
            samples=chosen,
            region=masks.region,
            inbred=inbred,
            ancestral=ancestral,
            bin_size=units.bin_size,
            progress=progress,
            check_samples=check_samples,
        )
        reading = _read(inputs, readers, options, masks, find_gaps and not trust_calls)
        contigs = _masked(reading.contigs, masks, name, options, region)
        if ancestral:
            contigs = [replace(data, ancestral=True) for data in contigs]
        try:
            rates = recombination.resolve(contigs, organism), mutation.resolve(contigs, organism)
        except InputError:  # a map need not cover the contigs that have no SNP
            contigs = [data for data in contigs if data.num_sites] or contigs
            rates = recombination.resolve(contigs, organism), mutation.resolve(contigs, organism)
        prior = model
        if isinstance(model, Populations):
            prior = pair_priors(model, contigs[0].samples, populations, reading.populations)
        resolved: dict[str, Any] = {
            "species": organism and organism.id,
            "generation_time": generation_time,
            "origin": contigs[0].origin,
            "recombination_share": None if recombination.share == 1 else recombination.share,
            "records": {rule: options.counts[rule] for rule in RULES if options.counts[rule]},
        }
        for kind, maps in zip(("recombination", "mutation"), rates, strict=True):
            if len(means := {own.mean_rate for own in maps if own}) == 1:
                resolved[f"mean_{kind}_rate"] = means.pop()
        for rule, count in resolved["records"].items():
            log.info("%s: %s %s.", name, f"{count:,}", RULES[rule])
        parameters = {key: value for key, value in (given | resolved).items() if value is not None}
        guidance = Guidance(
            listed_samples=reading.listed_samples,
            find_gaps=find_gaps,
            assume_sequence=assume_sequence,
            trust_calls=trust_calls,
            has_keep_mask=keep_mask is not None,
            has_region=region is not None,
            learn_map=learn_map and (genetic_map is None or recombination_rate is not None),
        )
        return Cohort(tuple(map(Contig, contigs, *rates)), prior, name, parameters, guidance)

    has_rate = {
        own.kind: (own.source, own.flat, organism) != (None,) * 3 for own in (recombination, mutation)
    }
    return Unread(name, has_rate, model, mutation.typical() or units.mutation_rate, read)


def _at_once(opener: Callable[Arguments, Unread]) -> Callable[Arguments, Cohort]:
    def load(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Cohort:
        return opener(*args, **kwargs).read(lambda samples: None)

    vars(load)["__signature__"] = inspect.signature(opener).replace(return_annotation=Cohort)
    load.__doc__, load.__qualname__ = opener.__doc__, "load"
    return load


load = _at_once(open_input)


def _check_bin_size(bin_size: int | None, files: list[Any]) -> None:
    binned = any(isinstance(f, str | Path) and bare_suffix(f) in (".psmc", ".psmcfa") for f in files)
    if bin_size is not None and not (binned and bin_size >= 1 and bin_size % 1 == 0):
        raise InputError(
            f"--bin-size is a whole number of bases, for .psmcfa and .psmc files; got {bin_size}."
        )
    if binned and bin_size is None:
        log.info("Taking PSMC's bins to be 100 bases, its default; give --bin-size if they are not.")


def _demography(demography: Any, size: float | None, species: Any, units: Units) -> Any:
    """`Populations`, the name of a way to estimate the history, or None."""
    if size is not None:
        if demography is not None:
            raise InputError("Give --demography or --population-size, not both.")
        demography = SizeHistory.constant(require_positive("The population size", size))
    if demography is None or (isinstance(demography, str) and demography.lower() in ("auto", "watterson")):
        if units.time_units:
            raise InputError("--time-units needs a --demography file.")
        return demography and demography.lower()
    return open_demography(demography, species, units)


def _read(
    inputs: list[Any], readers: list[sources.Reader], options: ReadOptions, masks: Masks, find_gaps: bool
) -> Reading:
    parts, listed = [], []
    homes: dict[str, str] = {}
    lengths: dict[str, int] = {}
    for number, (source, reader) in enumerate(zip(inputs, readers, strict=True), 1):
        reading = reader(options)
        if len(inputs) > 1 and reading.contigs and not reading.contigs[0].named:
            reading = sources.name_after_file(reading, source, number)
            if options.region and not options.region.spelled_in(data.contig for data in reading.contigs):
                continue
        if not reading.contigs and not options.region and len(inputs) > 1:
            log.warning("%s has no usable variants.", sources.describe(source))
        parts.append(
            (
                sources.describe(source),
                with_flanks(reading.contigs, reading.listed_samples, reading.lengths, masks, find_gaps),
            )
        )
        listed.append(reading.listed_samples)
        homes.update(reading.populations)
        lengths.update(reading.lengths)
    contigs = with_phase_judged(merge(parts, options.counts))
    contigs += silent_scaffolds(contigs, lengths, masks)
    return Reading(
        contigs=contigs,
        listed_samples=max(listed, default=0),
        populations=homes,
    )


def _masked(
    contigs: Sequence[Haplotypes],
    masks: Masks,
    name: str,
    options: ReadOptions,
    region: str | None,
) -> list[Haplotypes]:
    counts = options.counts
    if not contigs:
        reasons = [f"{counts[rule]:,} {text}" for rule, text in RULES.items() if counts[rule]]
        if options.other_contigs:
            reasons.append(f"its contigs are {listing(options.other_contigs)}")
        where, why = f" in {region}" if region else "", f" ({'; '.join(reasons)})" if reasons else ""
        raise InputError(f"{name} has no variants to use{where}{why}.")
    kept = masks.apply(contigs)
    before, after = (sum(data.num_sites for data in own) for own in (contigs, kept))
    if not kept or (before and not after):
        raise InputError(
            f"None of the {before:,} sites of {name} is left by the masks and region. Check the "
            "genome build, and that keep-mask and exclude-mask are not swapped."
        )
    counts["masked"] += before - after
    counts["empty_contigs"] += len(contigs) - len(kept)
    return kept
