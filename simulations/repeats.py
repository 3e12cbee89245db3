"""Long inputs for timing, made by repeating a short one. They have no truth."""

from dataclasses import replace

import numpy as np

from coalhmm import Mask, RateMap
from coalhmm.bench import Dataset


def repeated(dataset: Dataset, length: float) -> Dataset:
    data, rates = dataset.haplotypes, dataset.genetic_map
    copies = np.arange(int(np.ceil(length / data.end)))[:, None]
    positions = (data.positions + int(data.end) * copies).ravel()
    sites = np.flatnonzero(positions < length)
    longer = replace(
        data.take_sites(sites % data.num_sites),
        positions=positions[sites],
        end=length,
        called=Mask.of([0], [length]),
    )
    knots = np.union1d(rates.positions[rates.positions < data.end], [0, data.end - 1])
    morgans = rates.at(knots) + rates.at(data.end) * copies
    return replace(
        dataset, haplotypes=longer, genetic_map=RateMap((knots + data.end * copies).ravel(), morgans.ravel())
    )
