"""The pooled decoder's kernels, slowly, in float64."""

import numpy as np

from coalhmm.joint import alleles, branches, tilt
from coalhmm.joint.layout import STRIDES


def blurred(track, taps, filters):
    for (before, after), stride in list(zip(taps, STRIDES, strict=True))[:filters]:
        track = track + before * (np.roll(track, stride) - track) + after * (np.roll(track, -stride) - track)
    return track


def described(posterior, grid):
    def moments(values):
        mean = values.astype(float) @ posterior
        return mean, values.astype(float) ** 2 @ posterior - mean**2

    log_mean, (centre, variance), (place, spread) = (
        np.log(grid.times @ posterior),
        *map(moments, (grid.logs, grid.places)),
    )
    return np.array(
        [log_mean, log_mean - centre, np.log(variance + 0.05) / 2, np.log(place), np.log(spread + 1e-4) / 2]
    )


def heard(one, other, log_mean, taps):
    """`one` and `other` are the coded times to the witnesses that are not of the pair."""
    first, second = np.array([one, other]) / (tilt.CODE_OF_THE_MEAN * np.exp(log_mean / 4))
    low, high = np.minimum(first, second), np.maximum(first, second)
    inside, differs = np.clip(7.5 - 7 * low, 0, 1), np.minimum(3.5 * (high - low), 1)
    size, apart = 2 + inside.sum(0), 2 + differs.sum(0)
    clade, pooled = np.log(size / (len(one) + 2)), 4 * np.log((2 + (inside * high).sum(0)) / size)
    return np.array(
        [
            clade,
            pooled,
            (inside * low).sum(0) / size,
            np.log((2 + np.clip(8.8 - 7 * low, 0, 1).sum(0)) / size),
            np.log(apart / size),
            4 * np.log((2 + (differs * high).sum(0)) / apart),
            np.log((0.1 + ((high - low) ** 2).sum(0)) / size),
            np.minimum(abs((inside * (first - second)).sum(0)) / size, 2),
            *(
                blurred(own, taps, n) - own
                for own, n in ((log_mean, 1), (log_mean, 5), (pooled, 3), (clade, 3))
            ),
        ]
    )


def counted(derived, pair, window, taps):
    """`derived` is (sites, haplotypes), with -1 where a call is missing."""
    counts = np.zeros((alleles.COUNTS, taps.shape[2]))
    for row, at in zip(derived, window, strict=True):
        copies, observed, own = (row == 1).sum(), (row >= 0).sum(), row[list(pair)]
        if not 0 < copies < observed or at == taps.shape[2]:
            continue
        chance = (
            own[0] != own[1]
            if own.min() >= 0
            else 2 * copies * (observed - copies) / observed / (observed - 1)
        )
        counts[:3, at] += chance * np.array([1, 1 / copies, copies / observed])
        counts[3:5, at] += (own == 1).all() * np.array([1, 2 / copies])
        counts[5, at] += (own == 0).all() * (2 * copies > observed) * (copies / observed) ** 4
    return np.array([np.log(blurred(counts[kind], taps, n) + 0.1 / n) for kind, n in alleles.CLUES])


def placed(derived, known, pair, window, links, codes):
    """Every haplotype is a witness here."""
    width, counts = len(links), np.zeros((branches.CLUES, len(links)))
    for row, is_known, at in zip(derived, known, window, strict=True):
        own, sides = row[list(pair)], [np.flatnonzero(row == allele) for allele in (0, 1)]
        if not (len(sides[0]) and len(sides[1])) or own.min() < 0 or at == width:
            continue
        feet = [np.tril(codes[np.ix_(side, side)].transpose(2, 0, 1)).max(axis=(1, 2)) for side in sides]
        carried = int(is_known or feet[0][at] >= feet[1][at])
        head = codes[np.ix_(*sides)].min(axis=(0, 1))
        for near in range(max(at - branches.REACH, 0), min(at + branches.REACH, width)):
            foot, top = feet[carried][near] / 110, max(head[near] / 110, 0.1)
            weight = links[min(near, at) : max(near, at)].prod()
            fit = weight / (1 + (foot / top) ** 12)
            counts[:4, near] += (own[0] != own[1]) * np.array(
                [fit, weight - fit, fit * foot**4, fit * top**4]
            )
            counts[4, near] += (own == carried).all() * fit / (0.02 + top**4)
    return np.log(counts + 0.2)


def tilted(posterior, grid, network, clues):
    def layer(weights, values):
        return weights[:, :-1].astype(float) @ values + weights[:, -1:]

    power, linear, square, rank = layer(network.terms, np.maximum(layer(network.hidden, clues), 0))
    score = np.clip((grid.logs[:, None] - clues[0] + clues[1]) / np.exp(clues[2]), -4, 4)
    place = np.clip((grid.places[:, None] - np.exp(clues[3])) / np.exp(clues[4]), -4, 4)
    prior = np.exp(grid.log_masses.astype(float))[:, None]
    masses = prior * (posterior / prior) ** power.clip(*tilt.POWERS) * (posterior > tilt.IMPOSSIBLE)
    masses *= np.exp(linear * score + square * score**2 + rank * place)
    return masses / masses.sum(axis=0)
