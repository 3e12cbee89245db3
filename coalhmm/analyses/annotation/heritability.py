"""From S-LDSC's coefficients to tau*, its meta-analysis, and heritability by quintile."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr

from coalhmm.analyses.annotation.ldsc import Fit, Reference, jackknife_se, read_fit
from coalhmm.data.arrays import Floats
from coalhmm.errors import InputError, listing
from coalhmm.io.text import PathLike

logger = logging.getLogger(__name__)

META = "meta-analysis"
QUINTILES = 5
_MEAN_TOLERANCE = 0.02  # of an annotation's size; ldsc counts common SNPs from genotypes, we from .frq files


@dataclass(frozen=True, eq=False)
class Heritability:
    """What `partition_heritability` returns. In both tables the last trait is "meta-analysis".

    Attributes:
        effects: `trait`, `annotation`, `h2`, `tau_star`, `se`, `p`, and for the meta-analysis `paper_se`.
        quintiles: `trait`, `annotation`, `quintile` (1 is lowest), `snp_share`, `h2_share` and `se`.
    """

    effects: pd.DataFrame
    quintiles: pd.DataFrame


@dataclass(frozen=True, eq=False)
class _Sums:
    """Over the common SNPs. `by_quintile[name]` sums every annotation in each of that one's quintiles."""

    count: int
    mean: pd.Series
    sd: pd.Series
    by_quintile: dict[str, pd.DataFrame]
    snps_by_quintile: dict[str, Floats]


def _sum_annotations(reference: Reference, names: list[str], focal: list[str]) -> _Sums:
    """In two passes, so that only one file of a large model is in memory."""
    ranked = pd.concat(reference.common_snps(focal or names[:1]))
    if ranked.empty:
        raise InputError(f"{listing(reference.frequencies)}: no SNP has a minor allele frequency above 5%.")
    edges = {name: np.quantile(ranked[name], np.arange(1, QUINTILES) / QUINTILES) for name in focal}
    total, squares = np.zeros((2, len(names)))
    sums = {name: np.zeros((QUINTILES, len(names))) for name in focal}
    snps = {name: np.zeros(QUINTILES) for name in focal}
    for part in reference.common_snps(names):
        values = part.to_numpy()
        total += values.sum(axis=0)
        squares += np.einsum("ij,ij->j", values, values)
        for name in focal:
            member = np.searchsorted(edges[name], part[name]) == np.arange(QUINTILES)[:, None]
            sums[name] += member @ values
            snps[name] += member.sum(axis=1)
    mean = total / len(ranked)
    sd = np.sqrt((squares / len(ranked) - mean**2).clip(0))
    by_quintile = {name: pd.DataFrame(own, columns=names) for name, own in sums.items()}
    return _Sums(len(ranked), pd.Series(mean, names), pd.Series(sd, names), by_quintile, snps)


def _effects(fit: Fit, sums: _Sums) -> pd.DataFrame:
    mean, sd = sums.mean[fit.names].to_numpy(), sums.sd[fit.names].to_numpy()
    if (wrong := abs(mean - fit.means) > _MEAN_TOLERANCE * (abs(mean) + sd)).any():
        first = wrong.argmax()
        raise InputError(
            f"{fit.path}: {fit.names[first]} has the mean {fit.means[first]:.4g} there, but "
            f"{mean[first]:.4g} over the common SNPs here. Give the .annot and .frq files that ldsc.py read."
        )
    per_snp = fit.tau @ mean
    if not per_snp > 0:
        raise InputError(
            f"{fit.path}: the heritability is {per_snp * sums.count:.3g}, so tau* is undefined. Leave it out."
        )
    table = {"h2": per_snp * sums.count, "tau_star": fit.tau * sd / per_snp, "se": fit.tau_se * sd / per_snp}
    return pd.DataFrame({"annotation": fit.names, **table})[sd > 0]


def _quintiles(fit: Fit, sums: _Sums, name: str) -> pd.DataFrame:
    def shares(tau: Floats) -> Floats:
        parts = tau @ sums.by_quintile[name][fit.names].to_numpy().T
        return parts / parts.sum(axis=-1, keepdims=True)

    return pd.DataFrame(
        {
            "annotation": name,
            "quintile": np.arange(1, QUINTILES + 1),
            "snp_share": sums.snps_by_quintile[name] / sums.count,
            "h2_share": shares(fit.tau),
            "se": np.nan if fit.deleted is None else jackknife_se(shares(fit.deleted)),
        }
    )


def _meta_analysis(table: pd.DataFrame, by: list[str], value: str) -> pd.DataFrame:
    """The weighted mean over independent traits, with the error that theirs imply."""
    terms = table[by].assign(
        weight=table.weight, total=table.weight * table[value], variance=(table.weight * table.se) ** 2
    )
    sums = terms.groupby(by, sort=False).agg(lambda own: own.to_numpy().sum())
    pooled = {value: sums.total / sums.weight, "se": np.sqrt(sums.variance) / sums.weight}
    return pd.DataFrame({"trait": META, **pooled, "weight": sums.weight}).reset_index()


def _by_trait(results: PathLike | Sequence[PathLike] | Mapping[str, PathLike]) -> Mapping[str, PathLike]:
    if isinstance(results, Mapping):
        return results
    paths = [results] if isinstance(results, str | Path) else list(results)
    if not paths or len({Path(path).resolve() for path in paths}) < len(paths):
        raise InputError(f"Give each trait's .results file once; got {listing(paths) or 'none'}.")
    names = [Path(path).name.removesuffix(".results") for path in paths]
    return dict(zip(names if len(set(names)) == len(names) else map(str, paths), paths, strict=True))


def partition_heritability(
    results: PathLike | Sequence[PathLike] | Mapping[str, PathLike],
    *,
    annot: PathLike | Sequence[PathLike],
    frq: PathLike,
    quintiles: Sequence[str] | None = None,
) -> Heritability:
    """Summarise runs of `ldsc.py --h2 --overlap-annot --print-coefficients --print-delete-vals`.

    tau* is the change in a SNP's heritability, as a share of the mean, for one standard deviation of an
    annotation. Traits are pooled with the ASMC paper's weights, 1 / (h2 se^2).

    Args:
        results: The .results file of each independent trait, all under one model; by name, if a mapping.
        annot, frq: The prefixes that ldsc had as `--ref-ld[-chr]` (in that order) and `--frqfile[-chr]`.
        quintiles: The annotations to split; by default those whose names begin with ASMC.
    """
    reference = Reference.find([annot] if isinstance(annot, str | Path) else annot, frq)
    fits = {trait: read_fit(path, reference) for trait, path in _by_trait(results).items()}
    first, *others = fits.values()
    if META in fits:
        raise InputError(f"A trait cannot be called {META}. Rename {fits[META].path}.")
    if other := next((fit for fit in others if set(fit.names) != set(first.names)), None):
        raise InputError(f"{first.path} and {other.path} have different categories, so cannot be pooled.")
    ours = [name for name in first.names if name.startswith("ASMC")]
    focal = ours if quintiles is None else list(dict.fromkeys(quintiles))
    sums = _sum_annotations(reference, first.names, [name for name in focal if name in first.names])
    varying = [name for name in first.names if sums.sd[name] > 0]
    if not varying or set(focal) - set(varying):
        raise InputError(
            f"Need annotations that vary: {first.path} has {listing(varying) or 'none'}"
            + (f", and not {listing(set(focal) - set(varying))}." if focal else ".")
        )
    if focal and (bare := [fit.path for fit in fits.values() if fit.deleted is None]):
        logger.warning("No .part_delete beside %s: quintiles need it for standard errors.", listing(bare))

    effects = pd.concat(_effects(fit, sums).assign(trait=trait) for trait, fit in fits.items())
    effects["weight"] = 1 / (effects.h2 * effects.se**2)
    shares = pd.DataFrame(columns=["trait", "annotation", "quintile", "snp_share", "h2_share", "se"])
    if focal:
        each = pd.concat(_quintiles(fit, sums, n).assign(trait=t) for t, fit in fits.items() for n in focal)
        each = each.merge(effects[["trait", "annotation", "weight"]])
        pooled = _meta_analysis(each, ["annotation", "quintile", "snp_share"], "h2_share")
        shares = pd.concat([each, pooled], ignore_index=True)[shares.columns]
    pooled = _meta_analysis(effects, ["annotation"], "tau_star")
    effects = pd.concat([effects, pooled.assign(paper_se=pooled.weight**-0.5)], ignore_index=True)
    effects["p"] = 2 * ndtr(-abs(effects.tau_star / effects.se))
    return Heritability(effects[["trait", "annotation", "h2", "tau_star", "se", "p", "paper_se"]], shares)
