"""The authors' ASMC, from the packages asmc-asmc and asmc-preparedecoding.

Its own CSFS takes many minutes at 300 haplotypes, so it is handed ours, which agrees to 1e-10.
`asmc-asmc` has the settings of its manual, and `asmc-asmc-best` the quickest and most accurate that we know.
It takes no mask.
"""

import json
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.bench.files import write_haps
from coalhmm.bench.method import (
    LEVELS,
    Estimate,
    Method,
    Task,
    Unavailable,
    cpu_seconds,
    nearest,
    peak_mb,
    run_program,
)
from coalhmm.data.arrays import Array, Floats
from coalhmm.data.grids import DEFAULT_INTERVALS, log_grid, quantile_grid
from coalhmm.data.history import SizeHistory

BATCH = 64  # the pairs that it decodes together
CSFS_SAMPLES = 300
_SCRIPT = Path(__file__).with_name("asmc_script.py")


def version() -> list[str]:
    try:
        return [metadata.version(name) for name in ("asmc-asmc", "asmc-preparedecoding")]
    except metadata.PackageNotFoundError:
        raise Unavailable("not installed: install coalhmm with its peers extra") from None


def usual_grid(history: SizeHistory) -> Floats:
    """The 69 intervals that its manual suggests: 30 short ones, then 39 of equal prior mass."""
    return np.concatenate(
        [np.arange(0, 420, 30), np.arange(420, 1920, 100), quantile_grid(history, 40, 1920)]
    )


def grid_of(times: int | Sequence[float] | None, history: SizeHistory) -> Floats:
    if isinstance(times, int):
        return history.quantile(np.arange(times) / times)
    return usual_grid(history) if times is None else np.asarray(times, np.float64)


def _text(values: Any) -> str:
    return " ".join(map(repr, np.asarray(values, np.float64).tolist()))


def write_inputs(task: Task, starts: Floats, csfs_samples: int = CSFS_SAMPLES) -> tuple[str, str]:
    """Write the haplotypes and the decoding quantities; return their prefix and their file."""
    from asmc.preparedecoding import prepare_decoding

    from coalhmm.asmc.csfs import csfs

    haplotypes, history, rate = task.contig.haplotypes, task.history, task.mutation_rate
    if haplotypes.unobserved is not None:
        raise Unavailable("takes no missing calls")
    prefix, samples = task.folder / "data", min(csfs_samples, haplotypes.num_haplotypes)
    tables = csfs(history, starts, samples) * rate
    tables[:, 0, 0] = 1 - tables.sum(axis=(1, 2))
    if tables[:, 0, 0].min() <= 0:
        raise Unavailable("its emissions allow at most one mutation a base, and these times expect more")
    head = f"Time:\t{_text(history.times)}\nSize:\t{_text(2 * history.sizes)}\nMu:\t{rate!r}\n"
    ends = [*map(repr, starts[1:].tolist()), "Infinity"]
    copies, observed = haplotypes.allele_counts
    minor = np.minimum(copies, observed - copies) + 1e-6  # it truncates frequency times sample size
    files = {
        "demo": [
            f"{t!r}\t{2 * n!r}" for t, n in zip(history.times.tolist(), history.sizes.tolist(), strict=True)
        ],
        "disc": _text(starts).split(),
        "frq": [
            "CHR SNP A1 A2 MAF NCHROBS",
            *(f"1 s A T {m / n} {n}" for m, n in zip(minor, observed, strict=True)),
        ],
        "csfs": [
            f"{head}Samples:\t{samples}\nInterval:\t{start!r}\t{end}\n" + "\n".join(map(_text, table))
            for start, end, table in zip(starts.tolist(), ends, tables, strict=True)
        ],
    }
    for suffix, lines in files.items():
        Path(f"{prefix}.{suffix}").write_text("\n".join(lines) + "\n")
    quantities = prepare_decoding(
        *(f"{prefix}.{suffix}" for suffix in files), samples=samples, mutation_rate=rate
    )
    quantities.save_decoding_quantities(str(prefix))
    write_haps(task.contig, prefix)
    return str(prefix), f"{prefix}.decodingQuantities.gz"


def run(
    task: Task,
    *,
    times: int | Sequence[float] | None = None,
    csfs_samples: int = CSFS_SAMPLES,
    compress: bool = False,
    warm: bool = False,
    command: bool = False,
) -> Estimate:
    """The output "sums" goes to `extra`.

    Args:
        times: A number of prior quantiles, or the intervals' starts.
        compress: Its switch for emissions that use the pair's mismatches and not allele frequencies.
        warm: Run the whole job twice and time the second run, which needs no fresh memory.
        command: Also decode all pairs in a new process, from the files and tables to a stored result.
            Its CPU time goes to `extra["command_seconds"]`.
    """
    from asmc.asmc import ASMC, DecodingParams

    starts, haplotypes = grid_of(times, task.history), task.contig.haplotypes
    count, sites = haplotypes.num_haplotypes, nearest(haplotypes.positions, task.positions)
    all_sums = task.outputs == ("sums",) and len(task.first) == count * (count - 1) // 2
    prefix, quantities = write_inputs(task, starts, csfs_samples)
    given: dict[str, Any] = {
        "in_file_root": prefix,
        "dq_file": quantities,
        "decoding_mode_string": task.data,
        "compress": compress,
        "skip_CSFS_distance": np.nan if compress else 0.0,
        "use_ancestral": haplotypes.ancestral and not compress,
        "do_posterior_sums": all_sums,
    }
    extra: dict[str, Any] = {"starts": starts}
    if command:
        start = cpu_seconds()
        run_program([sys.executable, "-P", _SCRIPT, json.dumps(given)], task.folder)
        extra["command_seconds"] = cpu_seconds() - start
    options = DecodingParams(**given)
    options.useKnownSeed = True
    decoder = ASMC(options)
    if all_sums:  # its fastest route, which takes no list of pairs
        decoder.set_store_per_pair_posterior_mean(False)
        if warm:
            decoder.decode_all_in_job()
        with task.timed():
            sums = decoder.decode_all_in_job().sumOverPairs
        return Estimate(extra=extra | {"sums": sums[sites]})

    decoder.set_store_per_pair_map("map" in task.outputs)
    decoder.set_store_sum_of_posterior("sums" in task.outputs)
    rehearsed = slice(None if warm else 1)  # one pair touches its buffers, but not those of its results
    decoder.decode_pairs(task.first[rehearsed].tolist(), task.second[rehearsed].tolist())
    with task.timed():
        decoder.decode_pairs(task.first.tolist(), task.second.tolist())
    result = decoder.get_ref_of_results()
    tracks = {"mean": result.per_pair_posterior_means[:, sites]}
    if "map" in task.outputs:
        tracks["map"] = np.float32(decoder.get_expected_times())[result.per_pair_MAPs[:, sites]]  # type: ignore[index]
    if "sums" in task.outputs:
        extra["sums"] = result.sum_of_posteriors.T[sites]
    if wanted := [name for name in ("lower", "median", "upper", "ibd") if name in task.outputs]:
        task.peak_mb = peak_mb()  # it has no such outputs, so the second pass counts against neither cost
        tracks |= _from_posteriors(decoder, task, starts, sites, wanted)
    return Estimate(**tracks, extra=extra)


def run_best(task: Task, *, warm: bool = False, command: bool = False) -> Estimate:
    """On coalhmm's default grid, and on sequence with `compress`."""
    starts = log_grid([task.history], DEFAULT_INTERVALS[task.data]).tolist()
    return run(task, times=starts, compress=task.data == "sequence", warm=warm, command=command)


def _from_posteriors(
    decoder: Any, task: Task, starts: Floats, sites: Array, wanted: Sequence[str]
) -> dict[str, Array]:
    """Quantiles and P(T < max_time), with each interval's mass spread as in the prior."""
    history = task.history
    hazard, columns = history.hazard(starts), np.arange(len(sites))
    falls = -np.expm1(-np.diff(hazard, append=np.inf))
    young = np.clip(-np.expm1(np.minimum(hazard - history.hazard(task.max_time), 0)) / falls, 0, 1)
    rows: dict[str, list[Array]] = {name: [] for name in wanted}
    decoder.set_store_per_pair_posterior(True)
    for start in range(0, len(task.first), BATCH):
        decoder.decode_pairs(*(side[start : start + BATCH].tolist() for side in (task.first, task.second)))
        for whole in decoder.get_ref_of_results().per_pair_posteriors:
            posterior = whole[:, sites]
            total = posterior.cumsum(axis=0)
            for name in wanted:
                if name == "ibd":
                    rows[name].append(np.float32(young @ posterior))  # type: ignore[arg-type]
                    continue
                state = (total >= LEVELS[name]).argmax(axis=0)
                share = 1 - (total[state, columns] - LEVELS[name]) / posterior[state, columns]
                inside = -np.log1p(-share.clip(0, 1 - 1e-6) * falls[state])
                rows[name].append(history.time_of_hazard(hazard[state] + inside).astype(np.float32))
    return {name: np.array(own) for name, own in rows.items()}


METHOD = Method("asmc-asmc", run, version=version)
BEST = Method("asmc-asmc-best", run_best, version=version)
