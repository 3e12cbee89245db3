"""From a cohort to ASMC's annotations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coalhmm.analyses.annotation.bim import Bim, match_sites, read_bim, report_matches
from coalhmm.analyses.annotation.files import Layout
from coalhmm.analyses.annotation.names import BASE, NAMES, NORMALISED
from coalhmm.analyses.annotation.normalise import maf_bins, quantile_normalise
from coalhmm.analyses.decode_asmc import asmc_model, default_grid
from coalhmm.asmc.settings import DEFAULT_EMISSION, Settings
from coalhmm.data.cohort import Cohort
from coalhmm.data.outputs import Request
from coalhmm.errors import InputError
from coalhmm.io.output import Files, publish
from coalhmm.io.tables import bedgraph_places, write_bedgraph, write_table
from coalhmm.io.text import PathLike
from coalhmm.prepare.entry import Source, prepare
from coalhmm.prepare.prior import grid_chooser
from coalhmm.run.execution import Execution
from coalhmm.run.job import run
from coalhmm.run.workshop import Store


@dataclass(frozen=True, eq=False)
class Annotation:
    """What `annotate` returns.

    Attributes:
        table: A row for each site: `contig`, `position`, `maf`, `maf_bin`, the annotations, and each
            again, quantile-normalised, as `NAME_qn`. NaN where no decoded pair has the needed alleles.
    """

    table: pd.DataFrame
    cohort: Cohort
    parameters: Mapping[str, Any]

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
        return publish(self.files(Layout.of(prefix, bims, columns)), force=force, provenance=self.parameters)

    def files(self, layout: Layout) -> Files:
        contigs, positions = self.table["contig"].to_numpy(), self.table["position"].to_numpy()
        places = bedgraph_places(contigs, positions, self.cohort.haplotypes[0].origin)
        tracks = {
            path: partial(write_bedgraph, places, self.table[name].to_numpy())
            for name, path in layout.tracks.items()
        }
        annots = {path: partial(self._write_annot, *wanted) for path, wanted in layout.annots.items()}
        return {layout.table: partial(write_table, self.table), **tracks, **annots}

    def _write_annot(self, bim: Bim, names: list[str], path: Path) -> None:
        write_table(self.for_bim(bim).assign(**{BASE: 1})[["CHR", "BP", "SNP", "CM", *names]], path)


def annotate(
    cohort: Source,
    *,
    data: str,
    pairs: Any = "all",
    times: Any = None,
    genotype_error: float | None = None,
    bim: Sequence[Bim] = (),
    seed: int = 1,
    execution: Execution | None = None,
    store: Store = None,
) -> Annotation | None:
    """The posterior mean TMRCA at each site, in generations, averaged over pairs of haplotypes.

    `ASMC_avg` is over all pairs; `ASMC_het`, `ASMC_minor` and `ASMC_major` are over those that differ at
    the site or share that allele; `ASMC_log_minor_major` is log(ASMC_minor / ASMC_major). The arguments are
    those of `decode_asmc`, and a shard returns None. Each `bim` is checked against the sites before decoding.

    >>> from coalhmm.bench import simulate, standard
    >>> cohort = simulate(standard(haplotypes=20, length=200_000)).cohort
    >>> sites = annotate(cohort, data="sequence").table
    >>> bool(sites.ASMC_minor.mean() < sites.ASMC_avg.mean() < sites.ASMC_het.mean())
    True
    """
    settings = Settings(data=data, emission=DEFAULT_EMISSION.get(data, ""))
    request = Request(("mean_sums", "genotype_mean_sums", "genotype_pairs"))
    choose_grid = default_grid(data, request) if times is None else grid_chooser(times)
    ready = prepare(cohort, data=data, pairs=pairs, at="sites", genotype_error=genotype_error, seed=seed)
    cohort, contigs = ready.cohort, ready.cohort.haplotypes
    if not cohort.num_sites:
        raise InputError(f"{cohort.source} has no sites to annotate.")
    if contigs[0].bin_size > 1:
        raise InputError(f"{cohort.source} holds bins, but annotations need the alleles of sites.")
    for snps in bim:
        report_matches(snps, cohort)
    model = asmc_model(ready, settings, request, choose_grid(ready.prior_at_all_times()))
    result = run(model, cohort, ready.pairs, ready.positions, execution=execution, store=store)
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
    return Annotation(pd.DataFrame(table), cohort, result.attrs)
