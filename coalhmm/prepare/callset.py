"""One model of a call set of sequence: what was called, what is wrong with it, and whether it can be used."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import or_
from typing import Any

import numpy as np

from coalhmm.data.arrays import Array
from coalhmm.data.cohort import Cohort
from coalhmm.data.evidence import transitions
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.mask import NOTHING, Mask
from coalhmm.data.noise import Noise
from coalhmm.errors import InputError, listing
from coalhmm.prepare import failures, gaps, linkage, refusals, repeats, shallow, suitability
from coalhmm.prepare.masks import restricted
from coalhmm.prepare.miscalls import false_heterozygotes
from coalhmm.prepare.stretches import Lineup

log = logging.getLogger(__name__)

REASONS = {
    "stranded": "SNPs among uncalled bases",
    "failed": "runs of failed records or missing calls",
    "depth": "stretches of extreme depth",
    "repeats": "collapsed repeats or clustered miscalls",
    "gaps": "gaps without any record",
    "thinned": "stretches that lack most SNPs",
}


@dataclass(frozen=True)
class CallSet:
    """A cohort without its unusable bases and with its noise, all noted in its parameters.

    Attributes:
        left_out: For each of `REASONS`, the bases on each contig, by its number.
        kept_share: Of the SNPs of the remaining bases. The cohort's mutation rates are scaled by it.
        not_sequence: What shows that the SNPs were chosen, or that only short loci were sequenced.
        unusable: Any other fault that cannot be mended, with its remedy.
    """

    cohort: Cohort
    left_out: Mapping[str, Mapping[int, Mask]]
    kept_share: float
    not_sequence: str | None
    unusable: str | None

    def usable(self) -> Cohort:
        source, guidance = self.cohort.source, self.cohort.guidance
        if self.unusable:
            raise InputError(
                f"{source}: {self.unusable}. If the calls are right as they are, give --trust-calls."
            )
        if self.not_sequence and not guidance.assume_sequence:
            raise InputError(
                f"{source} does not look like sequence data: {self.not_sequence}. Taken as sequence, the "
                "absent variants would make every ancestor too recent. Use --data array for array or "
                "pruned SNPs (XSMC and split need sequence), and a --keep-mask of the sequenced bases for "
                "RAD or capture data. If every variant of the called bases is there, give "
                "--assume-sequence."
            )
        self._tell()
        return self.cohort

    def _tell(self) -> None:
        for reason, own in self.cohort.parameters["left_out"].items():
            where = listing(own["longest"], 3)
            log.info("Leaving out %s, %s bases in all: %s.", REASONS[reason], f"{own['bases']:,}", where)
        if self.kept_share < 1:
            log.info(
                "About %.0f%% of the real SNPs are lost, which is allowed for.", 100 - 100 * self.kept_share
            )
        for name, text in (
            ("lost_heterozygotes", "Heterozygotes lost"),
            ("false_heterozygotes", "False heterozygotes a base"),
        ):
            if rates := self.cohort.parameters[name]:
                each = (
                    f"{rate:.2g} in {sample}"
                    for sample, rate in sorted(rates.items(), key=lambda own: -own[1])
                )
                log.info("%s, and allowed for: %s.", text, listing(each, 3))


def model_call_set(cohort: Cohort) -> CallSet:
    """Each step sees only what those before it have left."""
    guidance, whole = cohort.guidance, Lineup.of(cohort.haplotypes)
    genome, mends = whole, not guidance.trust_calls
    left_out: dict[str, Mask] = dict.fromkeys(REASONS, NOTHING)
    dense = repeats.Repeats(NOTHING, {}, np.inf)
    kept_share, sensitivity = 1.0, np.ones(len(cohort.samples.names))

    def leave_out(reason: str, mask: Mask) -> None:
        nonlocal genome
        if mask.length and (mask := mask & genome.data.called).length < genome.data.called.length:
            left_out[reason], genome = left_out[reason] | mask, genome.without(mask)

    unusable = None
    if mends:
        unusable = refusals.why_bases_are_lost(genome.data)
        unusable = unusable or refusals.why_called_apart(genome.data, guidance.listed_samples)
    if mends and not unusable:
        leave_out("stranded", refusals.stranded(genome.data))
        leave_out("failed", failures.failed_runs(genome))
        # The rest of a repeat would be too short to find, so both kinds of evidence see all of it.
        dense, extreme = repeats.repeats(genome), repeats.odd_depths(genome)
        leave_out("repeats", dense.shared)
        leave_out("depth", extreme)
    not_sequence = suitability.why_tags(genome, guidance.has_keep_mask)
    if mends and guidance.find_gaps and not unusable:
        leave_out("gaps", gaps.long_gaps(genome, guidance))
        if not (not_sequence or guidance.has_keep_mask):
            short, kept_share = gaps.short_gaps(genome, guidance)
            leave_out("gaps", short)
            leave_out("thinned", linkage.thinned(genome, suitability.rate_ratio(cohort)))
    if mends and not unusable:
        bases = _bases(cohort, whole.data.positions, genome.data)
        kept_share *= failures.passing_share(genome.data, transitions(*bases).mean() if bases else None)
        sensitivity = shallow.sensitivities(genome.data)
        unusable = refusals.why_too_shallow(cohort.samples.names, sensitivity)
        unusable = unusable or (refusals.why_ancient(genome.data, *bases) if bases else None)
    not_sequence = not_sequence or suitability.why_chosen(
        genome.data, cohort, kept_share * sensitivity.mean()
    )

    mended = _with_rates_scaled(
        _without(cohort, whole, reduce(or_, left_out.values()), dense.own), kept_share
    )
    if mended.noise is None and mends:
        noise = Noise(
            sensitivity,
            false_heterozygotes(mended),
            genome.data.differences.sum() / genome.data.called.length,
        )
        mended = replace(mended, noise=noise if (sensitivity < 1).any() or noise.false_rate.any() else None)
    apart = {reason: whole.apart(mask) for reason, mask in left_out.items() if mask.length}
    notes = _notes(mended, apart) | {"kept_share": kept_share}
    if np.isfinite(dense.densest):
        notes["densest_heterozygosity"] = dense.densest
    return CallSet(
        replace(mended, parameters={**cohort.parameters, **notes}), apart, kept_share, not_sequence, unusable
    )


def perhaps_thinned(cohort: Cohort) -> dict[int, Mask]:
    """By contig, the sparse stretches that were kept, though poor calling may explain them."""
    if cohort.guidance.trust_calls or not cohort.guidance.find_gaps:
        return {}
    genome = Lineup.of(cohort.haplotypes)
    return genome.apart(linkage.thinned(genome, suitability.rate_ratio(cohort), linkage.POSSIBLE))


def _bases(cohort: Cohort, positions: Array, left: Haplotypes) -> tuple[Array, ...]:
    """REF and ALT at the sites that are `left` of those at `positions`; empty if the input has none."""
    each = [data for data in cohort.haplotypes if data.num_sites]
    if not left.num_sites or not all({"ref", "alt"} <= data.labels.keys() for data in each):
        return ()
    kept = slice(None) if left.num_sites == len(positions) else left.called.contains(positions)
    return tuple(np.concatenate([data.labels[name] for data in each])[kept] for name in ("ref", "alt"))


def _without(cohort: Cohort, genome: Lineup, shared: Mask, own: Mapping[int, Mask]) -> Cohort:
    every, gone = cohort.haplotypes, genome.apart(shared)
    hidden: dict[int, list[tuple[int, Mask]]] = {}
    for individual, mask in own.items():
        for number, part in genome.apart(mask).items():
            hidden.setdefault(number, []).append((individual, part))
    for number in gone.keys() | hidden.keys():
        data = every[number]
        every[number] = restricted(data, data.called - gone.get(number, NOTHING), hidden.get(number, []))
    return cohort.with_haplotypes(every) if gone or hidden else cohort


def _with_rates_scaled(cohort: Cohort, share: float) -> Cohort:
    return (
        cohort if share == 1 else replace(cohort, contigs=tuple(own.seeing(share) for own in cohort.contigs))
    )


def _notes(cohort: Cohort, left_out: Mapping[str, Mapping[int, Mask]]) -> dict[str, Any]:
    def described(masks: Mapping[int, Mask]) -> dict[str, Any]:
        every = np.hstack([np.zeros((3, 0)), *([m.starts, m.ends, 0 * m.ends + n] for n, m in masks.items())])
        longest = every[:, np.argsort(every[0] - every[1], kind="stable")[:10]].T
        places = [f"{cohort.contigs[int(n)].haplotypes.contig}:{a:.0f}-{b - 1:.0f}" for a, b, n in longest]
        return {"count": every.shape[1], "bases": int((every[1] - every[0]).sum()), "longest": places}

    def by_sample(rates: Array) -> dict[str, float]:
        return {cohort.samples.names[own]: float(f"{rates[own]:.3g}") for own in np.flatnonzero(rates)}

    noise = cohort.noise
    return {
        "gaps": described(left_out.get("gaps", {})),
        "left_out": {reason: described(masks) for reason, masks in left_out.items()},
        "lost_heterozygotes": by_sample(1 - noise.sensitivity) if noise else {},
        "false_heterozygotes": by_sample(noise.false_rate) if noise else {},
    }
