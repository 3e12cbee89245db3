"""ASMC_avg and nucleotide diversity as measures of the local mean TMRCA (with Supplementary Table 7).

SIMULATED: the paper's GoNL data are restricted. European sequences whose Ne before 400 generations is 0.3 to
1 times the usual, in stretches of 50 to 500 kb. The truth is the mean TMRCA of all pairs at each variant.
Diversity is tried in windows of many widths, and is compared at the best, which a user would not know.
"B" is 1 less the local factor, so it is high under strong background selection, as in baselineLD.
"""

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

import coalhmm
from coalhmm.analyses.annotation import maf_bins, quantile_normalise
from evaluation.framework import Claim, Size, means_table
from evaluation.papers.looks import legend, method_colours
from evaluation.papers.rows import SHARE
from simulations.cohort import diversity, simulate_cohort
from simulations.sweeps import MUTATION_RATE

CUT = (
    "200 haplotypes over 5 Mb, 4 replicates; `--full` has GoNL's 996 over 30 Mb, and 10. CpG content and "
    "LLD-Africa, also in the paper's table, are not simulated."
)
WIDTHS = (1, 2, 3, 5, 7, 10, 15, 20, 50, 100)  # kb
PUBLISHED = {"B": -0.28, "Recombination rate": 0.07, "Allele age": 0.26, "Diversity": 0.50}
OURS = "ASMC_avg"


def measure(size: Size) -> pd.DataFrame:
    tables = []
    for seed in size.seeds(1, 4, 10):
        shape = {"length": size(1, 5, 30) * 10**6, "haplotypes": size(20, 200, 996)}
        cohort = simulate_cohort(seed, chromosomes=1, **shape, planted=False)
        found = coalhmm.annotate(
            cohort.load("sequence"), data="sequence", execution=coalhmm.Execution(threads=1)
        ).table
        sites, data = cohort.sites(), cohort.chromosomes[0].haplotypes
        tracks = {
            width: diversity(data, data.positions, 1000 * width) / (2 * MUTATION_RATE) for width in WIDTHS
        }
        rows = [{"kind": "truth", "name": OURS, "r": found[OURS].corr(sites.true_tmrca)}]
        rows += [
            {"kind": "truth", "name": "Diversity", "kb": w, "r": np.corrcoef(own, sites.true_tmrca)[0, 1]}
            for w, own in tracks.items()
        ]
        age = pd.Series(quantile_normalise(sites.allele_age.to_numpy(), maf_bins(found.maf.to_numpy())))
        others = (1 - sites.size_factor, sites.recombination_rate, age, sites.diversity)
        common = found[f"{OURS}_qn"][found.maf > 0.05]
        rows += [
            {"kind": "other", "name": name, "r": common.corr(own)}
            for name, own in zip(PUBLISHED, others, strict=True)
        ]
        tables.append(pd.DataFrame(rows).assign(replicate=seed))
        if seed == 1:
            example = {"Truth": sites.true_tmrca, OURS: found[OURS], "Diversity, 10 kb": tracks[10]}
            shown = sites[["position"]].assign(**example).query("position < 600_000").iloc[::2].round()
            tables.append(
                shown.melt("position", var_name="name", value_name="generations").assign(kind="example")
            )
    return pd.concat(tables)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    truth = table[table.kind == "truth"]
    label = truth.name + truth.kb.map(", {:g} kb".format, "ignore").fillna("")
    return means_table(
        truth.assign(measure=label), ["measure"], {"r": "Correlation with the true mean TMRCA"}
    )


def compare(table: pd.DataFrame) -> list[Claim]:
    truth, other = (table[table.kind == kind] for kind in ("truth", "other"))
    best = truth.groupby("kb").r.mean().idxmax()
    lead = truth.r[truth.name == OURS].to_numpy() - truth.r[truth.kb == best].to_numpy()
    reason = (
        "Our cohort is simulated and its annotations exact. The paper's are estimates from other samples."
    )
    return [
        Claim.bounded(
            f"Correlation with the truth, less diversity's at its best, {best:g} kb", "", lead, low=0
        ),
        *(
            Claim.near(
                f"Correlation of ASMC_avg with: {name}",
                value,
                other.r[other.name == name],
                tolerance=SHARE,
                reason=reason,
            )
            for name, value in PUBLISHED.items()
        ),
    ]


def draw(table: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(10, 3), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=[2.4, 1])
    example, truth = (table[table.kind == kind] for kind in ("example", "truth"))
    palette = {"Truth": "0.6"} | method_colours([OURS], ["Diversity"])
    example = example.replace({"name": {"Diversity, 10 kb": "Diversity"}})
    sns.lineplot(
        example.assign(kb=example.position / 1000),
        x="kb",
        y="generations",
        hue="name",
        palette=palette,
        linewidth=0.8,
        ax=left,
    )
    left.set(
        title="One replicate, with diversity in windows of 10 kb",
        xlabel="Position (kb)",
        ylabel="Mean TMRCA (generations)",
    )
    sns.lineplot(
        truth,
        x="kb",
        y="r",
        errorbar="se",
        marker="o",
        color=palette["Diversity"],
        label="Diversity",
        ax=right,
    )
    ours = truth.r[truth.name == OURS]
    right.axhline(ours.mean(), color=palette[OURS], label=OURS)
    right.axhspan(
        ours.mean() - ours.sem(), ours.mean() + ours.sem(), color=palette[OURS], alpha=0.2, linewidth=0
    )
    right.set(xscale="log", xlabel="Window of diversity (kb)", ylabel="Correlation with the truth")
    legend(figure, "Bands: ± 1 standard error", [OURS])
    return figure
