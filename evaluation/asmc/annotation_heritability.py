"""ASMC_avg and heritability in S-LDSC (Figure 4).

SIMULATED: the paper's cohort is restricted. Every common SNP of a European cohort with varying local Ne is
causal, with a variance in inverse proportion to the true mean TMRCA there. The real `ldsc.py` (on PATH, or
`COALHMM_LDSC`) takes our .annot.gz files. Left: ASMC_avg alone. Middle and right: beside four annotations
of background selection. "Planted" regresses the true variances on the same annotations. Our pooled error
propagates those of the traits. `paper_se`, one over the root of the summed weights, is our guess at how
the paper found its own.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import coalhmm
from coalhmm.analyses.annotation import META, maf_bins, quantile_normalise
from coalhmm.bench import Unavailable
from coalhmm.plot import draw_joint, draw_quintiles, draw_traits
from evaluation.framework import Claim, Size, panels
from evaluation.framework.claims import Measured
from evaluation.papers.looks import BARS, BLUES, OTHER_HUES
from simulations import traits
from simulations.cohort import simulate_cohort

CUT = (
    "400 haplotypes (2,000 pairs) over 40 Mb, every second common SNP, and 8 traits; `--full` has 996 "
    "(50,000 pairs) over 300 Mb, and the paper's 20 traits."
)
OURS = "ASMC_avg_qn"
MODELS = {"alone": ("alone",), "joint": ("alone", "others"), "before": ("before",)}


def inputs() -> Path | None:
    try:
        return traits.find_ldsc()
    except Unavailable:
        return None


def prepare(size: Size, folder: Path) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Write PLINK and .annot.gz files; return the annotations, the SNPs' true variances, and z-scores."""
    shape = {
        "chromosomes": size(1, 4, 10),
        "length": size(4, 10, 30) * 10**6,
        "haplotypes": size(300, 400, 996),
    }
    cohort = simulate_cohort(2, **shape, planted=False)
    one_thread, pairs = coalhmm.Execution(threads=1), size(100, 2000, 50_000)
    annotation = coalhmm.annotate(cohort.load("sequence"), data="sequence", pairs=pairs, execution=one_thread)
    rows = np.flatnonzero(annotation.table.maf > 0.05)[::2]
    snps, bins = cohort.sites().iloc[rows], maf_bins(annotation.table.maf.to_numpy()[rows])
    alleles = np.concatenate([own.haplotypes.matrix() for own in cohort.chromosomes])[rows]
    dosages = alleles[:, ::2] + alleles[:, 1::2]
    traits.write_plink(folder / "cohort", snps, dosages)
    annotation.write(folder / "alone", bim=folder / "cohort.bim", columns=("base", "avg"))
    written = pd.read_csv(folder / "alone.annot.gz", sep="\t")
    others = written[["CHR", "BP", "SNP", "CM"]].assign(
        B=1 - snps.size_factor.to_numpy(),
        allele_age=quantile_normalise(snps.allele_age.to_numpy(), bins),
        diversity=1000 * snps.diversity.to_numpy(),
        recombination=1e8 * snps.recombination_rate.to_numpy(),
    )
    for name, table in (("others", others), ("before", others.assign(base=1))):
        table.to_csv(folder / f"{name}.annot.gz", sep="\t", index=False, float_format="%.6g")
    variance = 1 / snps.true_tmrca.to_numpy()
    z = traits.z_scores(dosages, variance, size(200, 8, 20), np.random.default_rng(1))
    if size.quick:  # one real trait on a toy genome can give a negative heritability
        z = np.sqrt((z**2).mean(axis=1, keepdims=True))
    return others.iloc[:, 4:].assign(**{OURS: written[OURS]}), variance / variance.mean(), z


def planted(annotations: pd.DataFrame, variance: np.ndarray) -> pd.Series:
    standardised = (annotations - annotations.mean()) / annotations.std()
    return pd.Series(np.linalg.lstsq(standardised, variance - 1)[0], annotations.columns)


def measure(size: Size) -> pd.DataFrame:
    if inputs() is None:
        return pd.DataFrame({"status": ["not installed: put ldsc.py on PATH or set COALHMM_LDSC"]})
    tables = []
    with TemporaryDirectory() as name:
        folder = Path(name)
        annotations, variance, z = prepare(size, folder)
        for annot in (None, "alone", "others", "before"):
            traits.ld_scores(folder, "cohort", annot, annot or "weights")
        for model, annots in MODELS.items():
            results = {
                f"trait {i + 1}": traits.regress(folder, "cohort", own, annots, "weights", f"{model}{i}")
                for i, own in enumerate(z.T)
            }
            found = coalhmm.partition_heritability(
                results, annot=[folder / own for own in annots], frq=folder / "cohort"
            )
            truth = planted(annotations[found.effects.annotation.unique()], variance)
            tables.append(found.effects.assign(planted=found.effects.annotation.map(truth), model=model))
            if model == "joint":
                shares = (
                    pd.Series(variance / variance.sum())
                    .groupby(pd.qcut(annotations[OURS], 5, labels=False) + 1)
                    .sum()
                )
                tables.append(
                    found.quintiles.assign(planted=found.quintiles.quintile.map(shares), model="quintiles")
                )
    return pd.concat(tables).assign(status="ok")


def summary(table: pd.DataFrame) -> pd.DataFrame:
    if "model" not in table:
        return table
    pooled = table[table.trait == META]
    what = pooled.annotation + pooled.quintile.map(", quintile {:g}".format, "ignore").fillna("")
    columns = {
        "model": pooled.model,
        "annotation": what,
        "tau* or share": pooled.tau_star.fillna(pooled.h2_share),
    }
    return pd.DataFrame(columns).join(pooled[["se", "paper_se", "planted"]]).round(3)


def compare(table: pd.DataFrame) -> list[Claim]:
    why = "The GoNL genomes are restricted, and a simulated effect is as large as we plant it."
    claims = [
        Claim.untested("tau* of ASMC_avg in real traits, alone; joint", "-0.81 (0.01); -0.25 (0.01)", why),
        Claim.untested("Heritability, lowest over highest quintile", "3.8", why).testing("heritability"),
    ]
    if "model" not in table:
        return claims
    ours = table[(table.trait == META) & (table.annotation == OURS)].set_index("model")
    for model in ("alone", "joint"):
        own = ours.loc[model]
        recovered = Measured(own.tau_star / own.planted, abs(own.se / own.planted))
        claims += [
            Claim.bounded(f"Simulated tau*, {model}", "negative", Measured(own.tau_star, own.se), high=0),
            Claim.bounded(f"Simulated tau* over the planted one, {model}", "", recovered, low=0.8, high=1.25),
        ]
    return claims


def draw(table: pd.DataFrame) -> Figure:
    figure, axes = panels(3 if "model" in table else 1, size=(3.7, 3.2))
    if "model" not in table:
        axes[0].set_axis_off()
        axes[0].text(0.5, 0.5, "ldsc is not installed.", ha="center")
        return figure
    models = dict(list(table.groupby("model")))
    draw_traits(axes[0], models["alone"], OURS)
    draw_joint(axes[1], models["joint"], OURS, models["before"])
    draw_quintiles(axes[2], models["quintiles"])
    for bar in axes[0].containers[-1]:
        bar.set_facecolor(BLUES[1])
    bar.set_facecolor(BLUES[0])  # the pooled effect
    for place, bar in enumerate(bar for bar in axes[1].patches if bar.get_fill()):
        bar.set_facecolor(OTHER_HUES[0] if place else BLUES[0])
    axes[0].axvline(
        models["alone"].planted.iloc[0], color="k", linestyle="--", linewidth=0.8, label="planted"
    )
    axes[0].legend(loc="lower left")
    axes[2].plot(range(1, 6), models["quintiles"].planted[:5], "k_", markersize=14, label="planted")
    axes[2].plot([], [], ":", color="0.3", linewidth=0.8, label="no enrichment")
    axes[2].legend(fontsize=7)
    figure.suptitle(f"Simulated traits. {OURS} is ours. {BARS}", fontsize="small", style="italic")
    return figure
