"""From a cohort to ASMC's annotations."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coalhmm.analyses.annotation import files
from coalhmm.analyses.annotation.bim import Bim, match_sites, read_bim
from coalhmm.analyses.annotation.names import NAMES, NORMALISED
from coalhmm.analyses.annotation.normalise import maf_bins, quantile_normalise
from coalhmm.analyses.decode_asmc import decode_asmc
from coalhmm.analyses.silences import without_silences
from coalhmm.data.cohort import Cohort
from coalhmm.errors import InputError
from coalhmm.io.text import PathLike
from coalhmm.run.execution import Execution


@dataclass(frozen=True, eq=False)
class Annotation:
    """What `annotate` returns.

    Attributes:
        table: A row for each site: `contig`, `position`, `maf`, `maf_bin`, the annotations, and each
            again, quantile-normalised, as `NAME_qn`. NaN where no decoded pair has the needed alleles.
    """

    table: pd.DataFrame
    cohort: Cohort

    def for_bim(self, bim: PathLike | Bim) -> pd.DataFrame:
        """S-LDSC's `CHR`, `BP`, `SNP` and `CM`, and every annotation, for each row of a PLINK .bim file.

        A SNP that is not among our sites takes ASMC_avg from the nearest site within 50 kb. Any other value
        that is unknown becomes the mean: 0 if normalised, else that of all sites.
        """
        snps = bim if isinstance(bim, Bim) else read_bim(bim)
        same, nearest = match_sites(snps, self.cohort)
        columns = {"CHR": snps.contig, "BP": snps.position, "SNP": snps.name, "CM": snps.cm}
        for suffix in ("", NORMALISED):
            for name in NAMES:
                own, site = self.table[name + suffix], nearest if name == NAMES[0] else same
                unknown = 0.0 if suffix or own.isna().all() else own.mean()
                columns[name + suffix] = np.append(own.fillna(unknown), unknown)[site]
        return pd.DataFrame(columns)

    def write(
        self,
        prefix: PathLike,
        *,
        bim: PathLike | Bim | Sequence[PathLike | Bim] = (),
        columns: Sequence[str] = NAMES,
        force: bool = False,
    ) -> list[Path]:
        """Write PREFIX.tsv, a bedGraph of each of `columns`, raw and normalised, and .annot.gz files.

        `columns` may also name `base`, S-LDSC's column of ones. docs/annotation.md lists the files.
        """
        given = [bim] if isinstance(bim, str | Path | Bim) else bim
        bims = [own if isinstance(own, Bim) else read_bim(own) for own in given]
        layout = files.Layout.of(prefix, bims, columns)
        files.write(layout, self.table, self.cohort, map(self.for_bim, bims), force)
        return layout.paths


def annotate(
    cohort: Cohort,
    *,
    data: str,
    pairs: Any = "all",
    times: Any = None,
    genotype_error: float = 0.0,
    seed: int = 1,
    execution: Execution | None = None,
    store: str | Path | None = None,
) -> Annotation | None:
    """The posterior mean TMRCA at each site, in generations, averaged over pairs of haplotypes.

    `ASMC_avg` is over all pairs; `ASMC_het`, `ASMC_minor` and `ASMC_major` are over those that differ at
    the site or share that allele; `ASMC_log_minor_major` is log(ASMC_minor / ASMC_major). The arguments are
    those of `decode_asmc`, and a shard returns None.

    >>> from coalhmm.bench import simulate, standard
    >>> cohort = simulate(standard(haplotypes=20, length=200_000)).cohort
    >>> sites = annotate(cohort, data="sequence").table
    >>> bool(sites.ASMC_minor.mean() < sites.ASMC_avg.mean() < sites.ASMC_het.mean())
    True
    """
    contigs = [contig.haplotypes for contig in cohort.contigs]
    if not any(own.num_sites for own in contigs):
        raise InputError(f"{cohort.source} has no sites to annotate.")
    if contigs[0].bin_size > 1:
        raise InputError(f"{cohort.source} holds bins, but annotations need the alleles of sites.")
    result = decode_asmc(
        without_silences(cohort, data),
        data=data,
        pairs=pairs,
        output=("mean_sums", "genotype_mean_sums", "genotype_pairs"),
        times=times,
        genotype_error=genotype_error,
        seed=seed,
        execution=execution,
        store=store,
    )
    if result is None:
        return None
    copies, observed = np.concatenate([own.allele_counts for own in contigs], axis=1)
    maf = np.minimum(copies, observed - copies) / np.maximum(observed, 1)
    counts = result["genotype_pairs"].values
    zeros, het, ones = (result["genotype_mean_sums"].values / np.where(counts > 0.5, counts, np.nan)).T
    minor, major = np.where(2 * copies <= observed, [ones, zeros], [zeros, ones])
    average = result["mean_sums"].values / result.attrs["number_of_pairs"]
    raw = dict(zip(NAMES, (average, het, minor, major, np.log(minor / major)), strict=True))
    bins = maf_bins(maf)
    names = np.array([own.contig for own in contigs], object)
    table = {
        "contig": names.repeat([own.num_sites for own in contigs]),
        "position": result["position"].values,
        "maf": maf,
        "maf_bin": bins,
        **raw,
        **{name + NORMALISED: quantile_normalise(values, bins) for name, values in raw.items()},
    }
    return Annotation(pd.DataFrame(table), cohort)
