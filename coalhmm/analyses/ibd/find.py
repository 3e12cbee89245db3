"""From a cohort to its IBD segments."""

import logging
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from coalhmm.analyses.ibd.ages import age_classes
from coalhmm.analyses.ibd.chain import shortest_callable
from coalhmm.analyses.ibd.findings import LIKELY, Findings, IbdSegments
from coalhmm.analyses.ibd.model import IbdModel
from coalhmm.analyses.ibd.noise import USUAL_SWITCHES, with_measured_noise
from coalhmm.analyses.ibd.settings import IbdSettings
from coalhmm.analyses.ibd.totals import Totals, counted_contigs, pair_keys
from coalhmm.data.cohort import Cohort
from coalhmm.data.haplotypes import Samples
from coalhmm.data.pairs import ListedPairs, Pairs, PairsBetween, PairsWithin
from coalhmm.errors import InputError, readable_bytes
from coalhmm.prepare.entry import USUAL_ERROR, Source, prepare
from coalhmm.run.execution import Execution
from coalhmm.run.plan import contig_parts
from coalhmm.run.tasks import Part, kept_result, run_tasks
from coalhmm.run.workshop import Store, Workshop, working_in
from coalhmm.version import __version__

logger = logging.getLogger(__name__)


def find_ibd(
    cohort: Source,
    *,
    data: str,
    max_time: float,
    min_score: float = 0.1,
    min_cm: float = 0.0,
    pairs: Any = "all",
    search: str = "auto",
    profile: bool = False,
    genotype_error: float | None = None,
    switch_rate: float | None = None,
    max_gap: float | None = None,
    seed: int = 1,
    execution: Execution | None = None,
    store: Store = None,
) -> IbdSegments | None:
    """Segments in which two haplotypes have a common ancestor less than `max_time` generations ago.

    Args:
        cohort: From `coalhmm.load`.
        data: `"array"` for ascertained SNPs, `"sequence"` if every variant of the called bases is there.
        min_score: Leave out segments with a lower score.
        min_cm: Leave out shorter tracts.
        pairs: As for `decode_asmc`, with `seed`. Only `"all"` and `"between:..."` can be searched.
        search: `"matches"` decodes only around long shared haplotypes, `"all"` decodes every pair
            everywhere, and `"auto"` takes the quicker of the two.
        profile: Cut segments into rows of nearly even probability, down to `min_score`.
        genotype_error: The probability that an allele is miscalled. By default it is estimated.
        switch_rate: Phase switches for each individual and cM. By default it is estimated.
        max_gap: The most bases without a marker (for sequence: uncalled) that a segment may cross. By
            default, 0.5 cM or 1 Mb, unless the markers are everywhere that sparse.
        store: A name to keep the work under, so that it can be resumed and sharded. A shard returns None.

    Returns:
        A row for each segment: the haplotypes `first` and `second`, `contig`, the first and last position
        `start` and `end`, the length `cm`, the mean posterior probability of IBD `score`, and the posterior
        median `age` in generations, whose 95% interval is `age_lower` to `age_upper`. Rows that a phase
        switch has parted share a `tract`, whose whole length is `tract_cm`. The table's `pairs` has each two
        individuals' total and kinship, its `roh` each one's F_ROH, and its `attrs` the resolved parameters.

    >>> import coalhmm
    >>> alleles = np.random.default_rng(1).integers(0, 2, (2000, 6))
    >>> alleles[500:1500, 4] = alleles[500:1500, 1]
    >>> sample = coalhmm.Haplotypes.from_matrix(alleles, 5000 * np.arange(2000), samples="ABC")
    >>> cohort = coalhmm.load(sample, recombination_rate=1e-8, population_size=10_000)
    >>> found = find_ibd(cohort, data="array", max_time=50)
    >>> [(row.first, row.second, round(row.cm)) for row in found.itertuples()]
    [('A_2', 'C_1', 5)]
    >>> [(row.first, row.second, round(row.kinship, 1)) for row in found.pairs.itertuples()]
    [('A', 'C', 0.1)]
    """
    execution = execution or Execution()
    with working_in(store, execution) as workshop:
        found = decode_ibd(
            cohort,
            workshop,
            execution,
            data=data,
            max_time=max_time,
            min_score=min_score,
            min_cm=min_cm,
            pairs=pairs,
            search=search,
            profile=profile,
            genotype_error=genotype_error,
            switch_rate=switch_rate,
            max_gap=max_gap,
            seed=seed,
        )
        return None if found is None else found.in_memory()


def decode_ibd(
    cohort: Source,
    workshop: Workshop | None,
    execution: Execution,
    *,
    data: str,
    max_time: float,
    min_score: float,
    min_cm: float,
    pairs: Any,
    search: str,
    profile: bool,
    genotype_error: float | None,
    switch_rate: float | None,
    max_gap: float | None,
    seed: int,
) -> Findings | None:
    """The work of `find_ibd`. The rows stay in the `workshop`, if there is one, until they are read."""
    settings = IbdSettings(
        data=data,
        max_time=float(max_time),
        min_score=float(min_score),
        min_cm=float(min_cm),
        search=search,
        profile=bool(profile),
        genotype_error=USUAL_ERROR if genotype_error is None else genotype_error,
        switch_rate=USUAL_SWITCHES if switch_rate is None else switch_rate,
        max_gap=max_gap,
    )
    if search == "matches" and not (
        isinstance(pairs, str) and pairs.lower().split(":")[0] in ("all", "between")
    ):
        raise InputError(
            "--search matches looks among all pairs, or between two groups. Leave out --pairs, or choose "
            "--samples."
        )
    ready = prepare(cohort, data=data, pairs=pairs, genotype_error=genotype_error, seed=seed)
    cohort, prior, listed = ready.cohort, ready.prior, _listed(ready.pairs, ready.cohort.samples)
    if data != "sequence" and len(cohort.samples.owner) < 3:
        raise InputError(
            f"{cohort.source} has only two haplotypes, so an array's allele frequencies are unknown. Load "
            "more samples, and choose among them with --pairs."
        )
    given = {"genotype_error": genotype_error, "switch_rate": switch_rate}
    if unknown := [name for name, rate in given.items() if rate is None]:
        settings = with_measured_noise(cohort, prior, settings, listed, unknown)
        logger.info(
            "Allowing for %g miscalls an allele and %g phase switches a cM.",
            settings.genotype_error,
            settings.switch_rate,
        )
    model = IbdModel.build(cohort, prior, settings, listed)
    return _run(cohort, model, listed, _within_memory(execution, model.thread_bytes(cohort)), workshop)


def _run(
    cohort: Cohort, model: IbdModel, listed: Pairs | None, execution: Execution, workshop: Workshop | None
) -> Findings | None:
    settings, groups = model.settings, model.groups
    edges = contig_parts([own.num_sites for own in cohort.haplotypes])
    counted = counted_contigs(cohort, max(1 / settings.max_time, settings.min_cm / 100))
    parts = [
        Part(partial(model.task_of, cohort.contigs[a:b], counted[a:b]), len(groups))
        for a, b in pairwise(edges)
    ]
    counts, lengths, held = np.zeros(len(counted), np.int64), np.zeros((2, len(counted))), []
    homozygous, likely = np.zeros((len(cohort.samples.names), len(age_classes(settings.max_time)) - 1)), 0
    for part, rows in run_tasks(
        parts, (model.parameters, cohort.contigs, model.prior, listed), execution, workshop
    ):
        low, high = edges[part : part + 2]
        counts[low:high] += np.bincount(rows["contig"], minlength=high - low)
        likely += int(np.count_nonzero(rows["score"] >= LIKELY))
        lengths[:, low:high] = rows["lengths"]
        homozygous[rows["sample"]] += rows["sample_bases"]
        if not workshop:
            held.append(rows)
    if execution.shard:
        return None
    if not counts.any():
        logger.warning("%s", _why_empty(cohort, model))
    return Findings(
        partial(kept_result, workshop) if workshop else lambda part, group: held[part * len(groups) + group],
        edges,
        groups,
        counts,
        likely,
        homozygous,
        Totals(cohort, settings.max_time, lengths, groups.listed, groups.between is None),
        {**cohort.parameters, **model.parameters, "coalhmm_version": __version__},
    )


def _within_memory(execution: Execution, thread_bytes: float) -> Execution:
    threads = max(1, int(execution.max_memory // thread_bytes))
    if threads >= execution.threads or execution.scheduler is not None:
        return execution
    logger.info("Each thread needs %s, so --max-memory allows %d.", readable_bytes(thread_bytes), threads)
    return replace(execution, threads=threads)


def _listed(chosen: Pairs, samples: Samples) -> Pairs | None:
    """None for all pairs, and otherwise the pairs in order. One that a list repeats is decoded once."""
    count = len(samples.owner)
    if isinstance(chosen, PairsBetween):
        owners = [np.unique(samples.owner[side]) for side in (chosen.one, chosen.other)]
        one, other = (np.flatnonzero(np.isin(samples.owner, side)) for side in owners)
        if len(one) * len(other) == len(chosen) and not np.intersect1d(one, other).size:
            return PairsBetween(one, other)
    elif not isinstance(chosen, ListedPairs) and len(chosen) == count * (count - 1) // 2:
        return None
    if isinstance(chosen, PairsWithin):
        return chosen
    first, second = chosen.take(np.arange(len(chosen)))
    kept = np.unique(pair_keys(first, second, count), return_index=True)[1]
    kept = kept[np.lexsort((second[kept], first[kept]))]
    return ListedPairs(first[kept], second[kept])


def _why_empty(cohort: Cohort, model: IbdModel) -> str:
    settings, history, pairs = model.settings, model.prior.histories[0], model.groups.num_pairs
    lengths = [100 * contig.morgans for contig in cohort.contigs]
    sites = cohort.num_sites
    needed = max(settings.min_cm, 100 * shortest_callable(history, settings.max_time, settings.min_score))
    expected = -np.expm1(-history.hazard(settings.max_time)) * pairs * sum(lengths)
    if max(lengths) < needed:
        reason = f"the longest contig has only {max(lengths):.2g} cM. Check the map's units"
    elif sites * needed < 10 * sum(lengths) and settings.data == "array":
        reason = f"that holds only {sites * needed / sum(lengths):.2g} markers. Check the map's units"
    else:
        reason = (
            f"the prior expects {expected:,.1f} cM of IBD in all, over {pairs:,} pair{'s' * (pairs > 1)} and "
            f"{sum(lengths):,.1f} cM. If that is much, check the phasing, the map and the population size"
        )
    return (
        f"No segment younger than {settings.max_time:g} generations scores {settings.min_score:g} or more. "
        f"One needs about {needed:.2g} cM, and {reason}; or raise --max-time, or lower --min-score"
        f"{' or --min-cm' * bool(settings.min_cm)}."
    )
