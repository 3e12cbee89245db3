"""Measure the rates of miscalled alleles and of phase switches, inside long and certain tracts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from coalhmm.analyses.ibd.decoder import IbdDecoder, Segments
from coalhmm.analyses.ibd.model import IbdModel
from coalhmm.analyses.ibd.settings import FREQUENT_SWITCHES, MOST_ERROR, MOST_SWITCHES, IbdSettings
from coalhmm.data import bits
from coalhmm.data.arrays import Floats
from coalhmm.data.cohort import Cohort
from coalhmm.data.history import Prior
from coalhmm.data.pairs import Pairs
from coalhmm.prepare.entry import USUAL_ERROR
from coalhmm.prepare.relatives import MOST_CM, CallErrors, call_errors

USUAL_SWITCHES = 0.1
_MAX_TIME, _SHORTEST_CM = 100.0, 3.0
_TRIMMED_CM = 0.5  # at each end of a tract, which is uncertain
_ENOUGH_CM, _MOST_TRACTS, _MOST_GROUPS, _MOST_WORK = 1000.0, 400, 8, 1e8
_MOST_TRIALS, _SETTLED = 6, 1.3
_FEW_CM = 100.0
_CLOSE_CM = 5.0  # the mean interior of tracts whose ends matter little
_MISSED, _OUTWEIGHED = 0.5, 1.5  # a trial's cM, over those of relatives' tracts
_COMMON_COPIES = 3
_PRIOR_ALLELES, _PRIOR_CM = 2000.0, 10.0  # the usual rates count for this much data


def _tally(decoder: IbdDecoder, found: Segments, model: IbdModel) -> Floats:
    """Unexplained mismatches, alleles, switches, and cM of individuals, in the tracts' interiors.

    The mismatches and alleles at common sites follow.
    """
    layout, data, total = decoder.layout, decoder.layout.data, np.zeros(6)
    copies, observed = data.allele_counts
    is_common = np.minimum(copies, observed - copies) >= _COMMON_COPIES
    left, right = 100 * layout.morgans[0, found.steps[0]], 100 * layout.morgans[1, found.steps[1]]
    long = np.flatnonzero(np.bincount(found.tract, right - left) >= _SHORTEST_CM)
    for tract in long[:: len(long) // _MOST_TRACTS + 1]:
        rows = np.flatnonzero(found.tract == tract)
        low, high = left[rows].min() + _TRIMMED_CM, right[rows].max() - _TRIMMED_CM
        if decoder.groups.partner[found.first[tract]] != found.second[tract]:
            total[2:4] += np.count_nonzero((low < left[rows]) & (left[rows] < high)), 2 * (high - low)
        for row in rows:
            # Next to a switch, a mismatch may only mean that the switch is misplaced.
            inside = (left[row] + _TRIMMED_CM) / 100, (right[row] - _TRIMMED_CM) / 100
            start, stop = np.searchsorted(layout.morgans[0], inside)
            if start >= stop:
                continue
            sites, pair = (
                slice(*layout.observer.first_site[[start, stop]]),
                [found.first[row], found.second[row]],
            )
            seen: Any = np.ones(data.num_sites, bool)
            if data.unobserved is not None:
                seen = ~bits.unpack(data.unobserved[pair], data.num_sites).any(axis=0)
            one, other = bits.unpack(data.alleles[pair], data.num_sites)[:, sites][:, seen[sites]]
            mutations = 2 * layout.exposures[start:stop].sum() * 100 / (high - low + 2 * _TRIMMED_CM)
            if (noise := model.noise) is not None:  # lost heterozygotes are allowed for pair by pair
                lost = replace(noise, false_rate=0 * noise.false_rate).of_pairs(*data.samples.owner[pair])[1]
                mutations += lost * layout.exposures[start:stop].sum() / model.mutation_rate
            total[:2] += np.count_nonzero(one != other) - mutations, 2 * len(one)
            common = is_common[sites][seen[sites]]
            total[4:] += np.count_nonzero((one != other) & common), 2 * np.count_nonzero(common)
    return total


def _trial(cohort: Cohort, prior: Prior, settings: IbdSettings, listed: Pairs | None) -> CallErrors:
    """The rates in a trial on the largest contig. With few long tracts they stay near `settings`."""
    contig = max(cohort.contigs, key=lambda contig: contig.haplotypes.num_sites)
    youngest = min(_MAX_TIME, *(float(history.time_of_hazard(0.1)) for history in prior.histories))
    trial = replace(
        settings,
        max_time=max(1, youngest),
        min_score=0.5,
        min_cm=_SHORTEST_CM,
        search="matches",
        profile=False,
    )
    model = IbdModel.build(cohort, prior, trial, listed)
    if model.groups.listed is not None:
        size = int(
            np.clip(_MOST_WORK / _MOST_GROUPS / (contig.haplotypes.num_sites + 1), 1, model.groups.size)
        )
        model = replace(model, groups=replace(model.groups, size=size))
    decoder, total = model.prepare([contig]), np.zeros(6)
    for group in range(min(len(model.groups), _MOST_GROUPS)):
        total += _tally(decoder, decoder.segments(group), model)
        if total[3] > 2 * _ENOUGH_CM:
            break
    error = (max(total[0], 0) + settings.genotype_error * _PRIOR_ALLELES) / (total[1] + _PRIOR_ALLELES)
    if settings.data == "sequence":  # an old tract's mutations pass for miscalls, but only at rare sites
        error = min(error, max(USUAL_ERROR, 2 * (total[4] + 2) / (total[5] + 1)))
    switches = (total[2] + settings.switch_rate * _PRIOR_CM) / (total[3] + _PRIOR_CM)
    return CallErrors(error, switches, total[3] / 2)


def _with_rates(settings: IbdSettings, shown: CallErrors, unknown: Sequence[str]) -> IbdSettings:
    rates = {
        "genotype_error": min(shown.genotype_error, MOST_ERROR),
        "switch_rate": min(shown.switch_rate, MOST_SWITCHES),
    }
    changes: dict[str, Any] = {name: float(f"{rates[name]:.2g}") for name in unknown}
    return replace(settings, **changes)


def _has_risen(before: IbdSettings, after: IbdSettings) -> bool:
    more_errors = after.genotype_error > _SETTLED * before.genotype_error
    return more_errors or after.switch_rate > _SETTLED * before.switch_rate


def _cautious(shown: CallErrors, are_close: bool) -> CallErrors:
    """A few tracts hold few switches, and to expect too few of them costs more than to expect too many."""
    cm = 2 * shown.cm
    least = USUAL_SWITCHES * _PRIOR_CM / (cm + _PRIOR_CM)
    if are_close and shown.switch_rate + 2 * np.sqrt(shown.switch_rate / cm) >= USUAL_SWITCHES:
        least = FREQUENT_SWITCHES
    return replace(shown, switch_rate=max(shown.switch_rate + np.sqrt(shown.switch_rate / cm), least))


def with_measured_noise(
    cohort: Cohort, prior: Prior, settings: IbdSettings, listed: Pairs | None, unknown: Sequence[str]
) -> IbdSettings:
    """Measure the `unknown` rates.

    A trial that expects too little noise sees only the cleanest tracts, so it is repeated while they rise.
    Under heavy noise it sees few or none, and relatives' tracts, which need no decoder, give the rates.
    """
    measured = settings
    for _ in range(_MOST_TRIALS):
        tried = _trial(cohort, prior, measured, listed)
        before, measured = measured, _with_rates(measured, tried, unknown)
        if not _has_risen(before, measured):
            break
    is_frequent = measured.switch_rate >= FREQUENT_SWITCHES
    if (tried.cm >= _OUTWEIGHED * MOST_CM and not is_frequent) or (
        shown := call_errors(cohort, settings.data)
    ) is None:
        return measured
    are_close = shown.cm >= _CLOSE_CM * shown.tracts
    # The more switches there are, the more of them a trial takes for miscalls or for the ends of tracts.
    # Among few tracts, it may see only their unbroken parts.
    is_broken = tried.cm < _FEW_CM and max(measured.switch_rate, shown.switch_rate) > USUAL_SWITCHES
    in_relatives = _with_rates(settings, _cautious(shown, are_close or is_broken), unknown)
    is_better = is_broken or (are_close and measured.switch_rate > _SETTLED * USUAL_SWITCHES)
    is_better |= tried.cm < shown.cm * (_OUTWEIGHED if are_close else _MISSED)
    return in_relatives if is_better and _has_risen(settings, in_relatives) else measured
