"""ASMC's tables, with time cut where IBD needs it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coalhmm.analyses.ibd.ages import Clock, clock_of
from coalhmm.analyses.ibd.layout import Layout
from coalhmm.analyses.ibd.linkage import copies_of_each_site
from coalhmm.analyses.ibd.posterior import Weights
from coalhmm.analyses.ibd.settings import FREQUENT_SWITCHES, IbdSettings
from coalhmm.analyses.ibd.youngest import Youngest
from coalhmm.asmc.chain import build_chain
from coalhmm.asmc.emissions import Emissions, site_rows
from coalhmm.asmc.model import AsmcModel
from coalhmm.asmc.sweep import Chain
from coalhmm.data.arrays import Floats, Ints
from coalhmm.data.grids import geometric, oldest_start
from coalhmm.data.history import SizeHistory

_YOUNGEST = 4.0  # generations
_YOUNG_RATIO, _OLD_RATIO = 2.5, 2.4
_LAST_HAZARD = 1.2
_MOST_COPIES = 32
_LEAST_MISMATCH = 0.003  # relative to an unrelated pair's: even a young tract may end at this very step
_MOST_SWITCH, _MOST_MISMATCH = 0.1, 0.3  # at a step; relative to an unrelated pair's
_HALF_TRUST = 0.02  # switches a site: the more there are, the more freely an old state picks its rare alleles
_BY_DISTANCE = 0.25  # the share of frequent switches that go by distance; the rest go by heterozygotes


class Tables(NamedTuple):
    """What the kernels read for one kind of pair. `youngest` is None unless switches are frequent."""

    pair: Chain
    weights: Weights
    clock: Clock
    youngest: Youngest | None

    @property
    def uncoupled(self) -> "Tables":
        return Tables(self.pair, self.weights._replace(switch=0.0), self.clock, None)


def time_grid(histories: tuple[SizeHistory, ...], max_time: float) -> Floats:
    """Intervals that widen geometrically. Old times need few, since they only bound the ages."""
    young = max(2, round(np.log(max_time / _YOUNGEST) / np.log(_YOUNG_RATIO)) + 1)
    last = max(4 * max_time, oldest_start(histories, _LAST_HAZARD))
    old = geometric(1.7 * max_time, last, count=round(np.log(last / max_time) / np.log(_OLD_RATIO)) + 1)
    return np.concatenate(
        [[0], geometric(max_time, max_time / _YOUNG_RATIO ** (young - 1), count=young)[::-1], old]
    )


def shortest_callable(history: SizeHistory, max_time: float, score: float) -> float:
    """The Morgans of a tract whose length alone gives it this chance of being younger than `max_time`.

    A tract of age t that covers a given point has the length density 4 t² l exp(-2 t l).
    """
    grid = np.append(0, max_time * np.geomspace(1e-3, 1e3, 121))
    times, masses = history.interval_means(grid), history.interval_masses(grid)
    lengths = np.geomspace(1e-2, 10, 100) / max_time
    weights = masses * times**2 * np.exp(-2 * np.outer(lengths, times))
    chance = weights[:, times < max_time].sum(axis=1) / weights.sum(axis=1)
    return float(np.interp(score, chance, lengths))


def _discounted(
    model: AsmcModel, pair_only: Emissions, layout: Layout, trust: float
) -> tuple[Emissions, Ints]:
    """Emissions in which sites in full linkage share the evidence of their frequency, and each site's row."""
    copies = np.rint(2 * np.log2(np.minimum(copies_of_each_site(layout.data), _MOST_COPIES))).astype(np.int64)
    count = len(model.emissions.log_tables)
    kinds, rows = np.unique(np.append(0, site_rows(layout.data) + count * copies), return_inverse=True)
    whole, plain = model.emissions.log_tables[kinds % count], pair_only.log_tables[kinds % count]
    share = trust * 2.0 ** (-(kinds // count) / 2)[:, None, None]
    tables = plain + share * (whole - plain)
    return replace(model.emissions, log_tables=tables), rows[1:]


def _youngest_of_four(history: SizeHistory) -> SizeHistory:
    """Four pairs coalesce four times as fast as one. Old times keep their rate, to stay within float32."""
    old = float(history.time_of_hazard(_LAST_HAZARD))
    times = np.union1d(history.times, [old])
    return SizeHistory(times, history.size_at(times) / np.where(times < old, 4, 1))


def switch_chance(layout: Layout, switch_rate: float) -> float:
    """The chance that an individual switches at a step where it is heterozygous."""
    switches = 100 * switch_rate * layout.mean_distance * len(layout.run)
    return float(min(0.25, switches / min(layout.heterozygous, len(layout.run) / 2 + 1)))


def tables_of(
    model: AsmcModel, pair_only: Emissions | None, layout: Layout, settings: IbdSettings, false: float
) -> Tables:
    """The tables for pairs to which errors give `false` mismatches along the whole layout.

    `pair_only` is the model's emissions without allele frequencies; None if it uses none.
    """
    emissions, rows = model.emissions, np.ones(len(layout.run), np.int64)
    is_frequent = settings.switch_rate >= FREQUENT_SWITCHES
    switch = float(np.clip(100 * settings.switch_rate * layout.mean_distance, 1e-12, _MOST_SWITCH))
    if pair_only is not None:
        emissions, rows = _discounted(model, pair_only, layout, 1 / (1 + is_frequent * switch / _HALF_TRUST))
    history, starts = model.history, model.grid[: len(emissions.rates)]

    def chain_under(prior: SizeHistory) -> Chain:
        return build_chain(
            prior,
            starts,
            model.settings.transitions,
            emissions,
            morgans=layout.distances,
            rows=rows,
            exposures=layout.exposures,
            exact=False,
        )

    times, least = history.interval_means(starts), _LEAST_MISMATCH + false / layout.heterozygous
    clock = clock_of(starts, times[-1], settings.max_time)
    weights = Weights(
        clock.young,
        (times / history.mean_time + least).astype(np.float32),
        switch_chance(layout, settings.switch_rate),
    )
    if not is_frequent:
        return Tables(chain_under(history), weights, clock, None)
    of_four = _youngest_of_four(history)
    youngest = Youngest(
        chain_under(of_four),
        (history.interval_masses(starts) / of_four.interval_masses(starts)).astype(np.float32),
        _BY_DISTANCE * switch,
        (1 - _BY_DISTANCE) * switch * len(layout.run) / layout.heterozygous,
        float(np.log(switch) / np.log(min(least, _MOST_MISMATCH))),
    )
    return Tables(chain_under(history), weights._replace(switch=0.0), clock, youngest)
