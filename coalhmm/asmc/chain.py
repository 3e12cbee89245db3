"""Turn transitions, emissions and steps into the float32 tables that the kernels read."""

import numpy as np

from coalhmm.asmc.emissions import Emissions
from coalhmm.asmc.sweep import Chain
from coalhmm.asmc.transitions import Transitions, transitions
from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.history import SizeHistory
from coalhmm.simd import TABLE

SHORTEST_DISTANCE = 1e-16  # Morgans; it keeps every state reachable in float32
_LEAST_EMISSION = 1e-18  # as a share of the prior's mean emission
_DISTANCE_BITS, _EXPOSURE_BITS = 7, 10
_BAND_RATIO = 100.0


def _levels(values: Floats, bits: int | None) -> tuple[Floats, Ints]:
    """The distinct values, after rounding to so many significant bits, and which one each is."""
    if bits is not None:
        mantissa, exponent = np.frexp(values)
        values = np.ldexp(np.rint(np.ldexp(mantissa, bits + 1)), exponent - bits - 1)
    return np.unique(values, return_inverse=True)


def _bands(moves: Transitions) -> Ints:
    """Split the states where their rates of leaving have drifted too far apart (see `sweep`)."""
    rates, starts = moves.leave[1], [0]
    for state in range(1, len(rates)):
        if rates[state] > _BAND_RATIO * rates[starts[-1] : state].min():
            starts.append(state)
    return np.array([*starts, len(rates)])


def build_chain(
    history: SizeHistory,
    starts: Floats,
    model: str,
    emissions: Emissions,
    *,
    morgans: Floats,
    rows: Array,
    exposures: Floats,
    exact: bool,
) -> Chain:
    """The chain whose step `s` emits by `rows[s]` and `exposures[s]`, `morgans[s - 1]` after the last."""
    distances, move = _levels(np.maximum(morgans, SHORTEST_DISTANCE), None if exact else _DISTANCE_BITS)
    moves = transitions(history, starts, np.append([np.inf, SHORTEST_DISTANCE], distances), model)
    prior = history.interval_masses(starts)
    table = np.stack([moves.leave, moves.stay, moves.enter], axis=-1)
    if moves.rank_one:
        table[1] = [0, 1, 0]  # the sweep only emits, after `_renew` has moved

    base_rate = emissions.rates.min()
    rates = emissions.rates - base_rate
    amounts, level = _levels(exposures, None if exact else _EXPOSURE_BITS)
    decays = np.exp(-np.outer(np.append(0.0, amounts), rates))

    # Each symbol is scaled to a mean of 1 at a typical step, so vectors seldom need rescaling.
    typical = np.zeros((len(emissions.log_tables), len(prior), 1))
    typical[1:, :, 0] = -np.median(amounts[level]) * rates
    logs = emissions.log_tables + typical
    peak = logs.max(axis=1)
    log_scales = peak + np.log(prior @ np.exp(logs - peak[:, None]))
    scaled = prior[:, None] * np.exp(
        np.maximum(emissions.log_tables - log_scales[:, None], np.log(_LEAST_EMISSION))
    )
    spare = np.zeros((TABLE, *scaled.shape[1:]))

    steps = np.zeros((len(exposures) + 1, 3), np.int32)
    steps[1:-1, 0], steps[:-1, 1], steps[:-1, 2] = move + 2, rows, level + 1
    return Chain(
        moves=np.ascontiguousarray(table, np.float32),
        bands=_bands(moves),
        emissions=np.concatenate([np.clip(scaled, 1e-30, 1e25), spare], dtype=np.float32),
        decays=np.where(decays < 1e-36, 0, decays).astype(np.float32),
        steps=steps,
        exposures=amounts[level].astype(np.float32),
        slopes=(emissions.slopes - emissions.slopes[-1]).astype(np.float32),
        rates=rates.astype(np.float32),
        log_scales=log_scales,
        base_rate=float(base_rate),
        last_slope=float(emissions.slopes[-1]),
        counts=emissions.counts,
        rank_one=moves.rank_one,
    )
