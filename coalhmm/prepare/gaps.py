"""Where a file that lists only variants was not called.

Variants keep coming wherever bases are called, even where one individual is homozygous: the other
samples, and the reference, still differ. A genealogy can silence them all, but it then changes by one
recombination at a time, so variants return gradually. Beside a gap they are back at once.
"""

import numpy as np
from scipy import special

from coalhmm.data import bits
from coalhmm.data.arrays import Bools, Floats, Ints
from coalhmm.data.cohort import Guidance
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.mask import NOTHING, Mask
from coalhmm.prepare.stretches import Lineup

SHORTEST_GAP = 10_000
_MANY_SAMPLES = 5
_FOR_MANY, _FOR_FEW, _FOR_A_PAIR = 150, 250, 500  # spacings that make a gap, by the haplotypes compared
_BESIDE_A_LONE_SITE = 40  # spacings
_FLANKS = 16, 48  # sites
_ABRUPT, _LESS_ABRUPT = 25, 8  # variants that a silence lacks at its poorer flank's rate; where gaps abound
_LEAST_RETURN = 0.15  # of the usual rate, beside a long gap
_ABUNDANT = 0.015  # of the bases
_OUTLIER, _RIVALS = 8, 4  # times the longest other silences, and how many of them to pass over
_FEWEST_INDIVIDUALS, _MOST_INDIVIDUALS = 3, 64
_DISTANCES = 0.05, 0.7, 1.5, 4, 10, 64, 128  # in spacings of 300 bases or more; the last two bound "far"
_USUAL_CLUSTERING = 1.05  # mutation rates vary a little too
_BLOCKS = 100
_SHORTEST_PIECE = 3  # spacings
_CLASSES = 11, 16, 32  # spacings: the shortest silence in each class of length, among one or two samples
_PROMPT, _PROMPT_AT_MOST = 0.25, 8  # of a silence, or half that in two samples; in spacings
_FEW_SITES = 3  # a sparse genealogy has silences by chance, but not dense flanks
_GENEALOGIES_PROMPT, _CLEARLY_MORE = 0.15, 0.35  # times as often as beside a gap
_LEAST_PROMPT = 0.05  # of the silences


def usual_spacing(silent: Floats) -> float:
    """The mean distance between records, with the longest twentieth cut short."""
    if not silent.size:
        return float("inf")
    return 1 + float(np.minimum(silent, np.quantile(silent, 0.95, method="lower")).mean())


def _spacings_in_a_gap(data: Haplotypes, listed_samples: int) -> int:
    if max(listed_samples, data.num_haplotypes // 2) >= _MANY_SAMPLES:
        return _FOR_MANY
    has_outgroup = (data.differences == 0).sum() > 0.05 * data.num_sites
    return _FOR_FEW if has_outgroup or listed_samples > 1 else _FOR_A_PAIR


def longest_silence(data: Haplotypes, listed_samples: int, spacing: float) -> float:
    return max(SHORTEST_GAP, _spacings_in_a_gap(data, listed_samples) * spacing)


def _lacking(genome: Lineup, right: Floats, silent: Floats, listed_samples: int, flank: int) -> Floats:
    """(2, silences): the variants that each lacks at the rate of either flank; NaN near a contig's end.

    A flank's commonest allele count is left out, since one long branch gives any number of such sites.
    """
    data, steps = genome.data, np.arange(flank + 1)
    after = np.searchsorted(data.positions, right)[:, None]
    sites = np.stack([after - 1 - steps, after + steps])
    at, copies, observed = (own.take(sites, mode="clip") for own in (data.positions, *data.allele_counts))
    exists = (sites[..., -1] >= 0) & (sites[..., -1] < data.num_sites)
    exists &= genome.owner(at[..., -1]) == genome.owner(right - 1)
    kinds = np.minimum(copies, observed - copies)
    if listed_samples > len(data.samples.names):  # these vary among the file's other samples
        kinds = np.where(kinds == 0, -1 - sites % 3, kinds)
    commonest = (kinds[..., 1:, None] == kinds[..., None, 1:]).sum(axis=3).max(axis=2, initial=0)
    # Other gaps must not thin the flank out.
    span = np.minimum(abs(np.diff(genome.called_before(at))), silent[:, None] / 4).sum(axis=2)
    return np.where(exists, silent * (flank - commonest) / np.maximum(span, 1), np.nan)


def _split_by_a_mutation(left: Floats, right: Floats, silent: Floats, spacing: float) -> Bools:
    """A run of homozygosity holds about two new mutations, whatever its age. A gap holds none."""
    lone = (left[1:] - right[:-1] <= 1) & (
        np.minimum(silent[1:], silent[:-1]) > _BESIDE_A_LONE_SITE * spacing
    )
    return np.append(lone, False) | np.append(False, lone)


def _longest_rival(silent: Floats, rivals: Bools) -> float:
    """About the longest silence that the genealogy gives in so much of the genome as holds 4,000 records."""
    rank = max(_RIVALS, len(silent) // 4000)
    return float(np.sort(np.append(np.zeros(rank), silent[rivals]))[-rank])


def _inner(genome: Lineup, left: Floats, right: Floats, spacing: float) -> Mask:
    """On each side of a short gap, the next variant would have been a spacing away in any case."""
    return Mask.of(left + round(spacing), right - round(spacing)) & genome.data.called


def long_gaps(genome: Lineup, guidance: Guidance) -> Mask:
    """The long silences that no genealogy explains."""
    data, listed = genome.data, guidance.listed_samples
    spacings = _spacings_in_a_gap(data, listed)
    # Among few haplotypes a long silence may be real, so the input or a keep-mask has the last word.
    if not data.num_sites or (spacings > _FOR_MANY and (data.evidence.states_called or data.records is None)):
        return NOTHING
    left, right, silent = genome.silences()
    spacing = usual_spacing(silent)
    is_long = silent > longest_silence(data, listed, spacing)
    if spacings == _FOR_A_PAIR:
        is_run = _split_by_a_mutation(left, right, silent, spacing)
        is_gap = is_long & ~is_run & (not guidance.has_keep_mask)
        is_gap &= silent > _OUTLIER / 2 * _longest_rival(silent, ~is_gap)
        if (is_run & is_long).sum() >= is_gap.sum():  # the genome is inbred, and some runs have no mutation
            return NOTHING
    else:
        flanks = (_lacking(genome, right[is_long], silent[is_long], listed, flank) for flank in _FLANKS)
        lacking, is_gap = np.nan_to_num(np.fmax(*flanks), nan=np.inf).min(axis=0), is_long.copy()
        is_gap[is_long] = lacking > np.maximum(_ABRUPT, _LEAST_RETURN * silent[is_long] / spacing)
        is_gap |= is_long & (silent > _OUTLIER * _longest_rival(silent, ~is_gap))
    return Mask.of(left[is_gap], right[is_gap]) & data.called


def _pairs_within(places: Floats, reach: Floats, length: float) -> Floats:
    """(distances, blocks): the pairs of places within each distance, by the block of genome of the first."""
    firsts = np.searchsorted(places, np.linspace(0, length - reach[-1], _BLOCKS + 1))
    reached = [np.append(0, np.cumsum(np.searchsorted(places, places + own))) for own in reach]
    return np.diff(np.array(reached, np.float64)[:, firsts])


def _share_uncalled(genome: Lineup, spacing: float) -> float:
    """From the variants that only one individual carries; 0 unless the evidence is clear.

    Those of different individuals lie on different branches, so no genealogy brings them together. But all
    avoid the uncalled bases: if a share f is, they are 1 / (1 - f) times as often close as far apart.
    """
    data, reach = genome.data, np.array(_DISTANCES) * max(spacing, 300)
    count, length = min(len(data.samples.names), _MOST_INDIVIDUALS), data.called.length
    if count < _FEWEST_INDIVIDUALS or length < 4 * reach[-1]:
        return 0.0
    carriers = data.alleles[data.samples.first[:count]] | data.alleles[data.samples.last[:count]]
    shared = np.bitwise_or.reduce(carriers[1:] & np.bitwise_or.accumulate(carriers)[:-1])
    private = [genome.called_before(data.positions[bits.ones(row & ~shared)]) for row in carriers]
    pairs = _pairs_within(np.sort(np.concatenate(private)), reach, length)
    pairs -= sum(_pairs_within(own, reach, length) for own in private)
    far = (pairs[-1] - pairs[-2]) / (reach[-1] - reach[-2])
    for near in (pairs[1:-2] - pairs[0]) / (reach[1:-2] - reach[0])[:, None] if far.any() else ():
        clustering = near.sum() / far.sum()
        error = np.linalg.norm(near - clustering * far) / far.sum()
        if clustering - 3 * error > _USUAL_CLUSTERING:
            return float(1 - (1 - 0.25 / count) / clustering)  # few individuals' branches compete
    return 0.0


def _waits(data: Haplotypes) -> tuple[Floats, Floats]:
    """How far one must go, before and after each site, to pass a few sites and one with other genotypes."""
    alleles, at = data.matrix(), np.concatenate([[-np.inf], data.positions, [np.inf]])
    genotypes = alleles[:, data.samples.first] + alleles[:, data.samples.last]
    changes = (genotypes[1:] != genotypes[:-1]).any(axis=1)
    run, sites = np.append(0, np.cumsum(changes)), np.arange(1, data.num_sites + 1)
    edges = np.concatenate([[0], sites[:-1][changes], sites[-1:]])
    before = at.take(np.minimum(edges[run], sites - _FEW_SITES), mode="clip")
    after = at.take(np.maximum(edges[run + 1] + 1, sites + _FEW_SITES), mode="clip")
    return data.positions - before, after - data.positions


def _among_few(genome: Lineup, spacing: float) -> Mask:
    """As many silences as must be gaps in one or two samples, where no single one proves it.

    When a young genealogy ends, one lineage leaves it, so the next sites all have the same genotypes.
    Beside a gap, a second kind of site comes as promptly as anywhere.
    """
    data, found = genome.data, NOTHING
    left, right, silent = genome.silences()
    after = np.searchsorted(data.positions, right)
    inner = (after > 0) & (after < data.num_sites)
    left, right, silent, after = left[inner], right[inner], silent[inner], after[inner]
    before, beyond = _waits(data)
    waits, kind = np.array([before[after - 1], beyond[after]]), np.digitize(silent / spacing, _CLASSES)
    prompt = np.minimum(_PROMPT / len(data.samples.names) * silent, _PROMPT_AT_MOST * spacing)
    usual, weights = waits[:, kind == 0].ravel(), np.tile(silent[kind == 0], 2)
    order = np.argsort(usual)
    below = np.append(0, np.cumsum(weights[order])) / max(weights.sum(), 1)
    beside_a_gap, wait = below[np.searchsorted(usual[order], prompt)] ** 2, waits.max(axis=0) / prompt
    members = [np.flatnonzero(kind == number + 1) for number in range(len(_CLASSES))]

    def gaps_among(own: Ints) -> tuple[float, bool]:
        """Their share, and whether it is beyond doubt."""
        seen, expected = np.count_nonzero(wait[own] < 1), beside_a_gap[own].sum()
        if seen < max(_LEAST_PROMPT * len(own), 1):
            return 0.0, False
        share = (seen / max(expected, 1) - _GENEALOGIES_PROMPT) / (1 - _GENEALOGIES_PROMPT)
        return float(np.clip(share, 0, 1)), special.gammainc(seen, _CLEARLY_MORE * expected) < 0.02

    if any(gaps_among(own)[1] for own in [*members, np.concatenate(members)]):
        for own in members:
            own = own[np.argsort(wait[own], kind="stable")][: round(gaps_among(own)[0] * len(own))]
            found |= _inner(genome, left[own], right[own], spacing)
    return found if found.length > _ABUNDANT * data.called.length else NOTHING


def short_gaps(genome: Lineup, guidance: Guidance) -> tuple[Mask, float]:
    """The likeliest shorter gaps, and the share of the other bases that was called."""
    data = genome.data
    if data.evidence.states_called or data.num_sites <= max(_FLANKS):
        return NOTHING, 1.0
    left, right, silent = genome.silences()
    spacing = usual_spacing(silent)
    long = np.flatnonzero(silent > _LESS_ABRUPT * spacing)
    lacking = np.nan_to_num(_lacking(genome, right[long], silent[long], guidance.listed_samples, _FLANKS[0]))
    likely, sure = (long[lacking.min(axis=0) > least] for least in (_LESS_ABRUPT, _ABRUPT))
    found = _inner(genome, left[sure], right[sure], spacing)
    if len(data.samples.names) < _FEWEST_INDIVIDUALS and (many := _among_few(genome, spacing)).length:
        return found | many, 1.0
    rest = genome.without(found)
    if not (share := _share_uncalled(rest, spacing)):
        abound = len(likely) >= 10 and silent[likely].sum() > _ABUNDANT * data.called.length
        return _inner(genome, left[likely], right[likely], spacing) if abound else found, 1.0
    left, right, silent = rest.silences()
    spacing, called = (1 - share) * silent.mean(), (1 - share) * rest.data.called.length
    long = np.flatnonzero(silent > _SHORTEST_PIECE * spacing)
    long = long[np.argsort(-silent[long], kind="stable")]
    long = long[np.cumsum(silent[long] - 2 * spacing) <= share * rest.data.called.length]
    found |= _inner(genome, left[long], right[long], spacing)
    remaining = called / (data.called.length - found.length)
    return found, remaining if remaining < 0.99 else 1.0
