"""Lists of haplotypes, as people name them."""

from pathlib import Path
from typing import Any

import numpy as np

from coalhmm.data.arrays import Ints
from coalhmm.data.cohort import Cohort
from coalhmm.errors import InputError
from coalhmm.io.samples import choose_samples
from coalhmm.io.text import bare_suffix, listing


def choose_haplotypes(cohort: Cohort, wanted: Any, what: str) -> Ints:
    """From a file or list of names, where a sample stands for all its haplotypes, or from indices."""
    samples, count = cohort.samples, len(cohort.samples.owner)
    rows = {name: [row] for row, name in enumerate(samples.haplotype_names.tolist())}
    ends = np.cumsum(samples.ploidy)
    rows |= {
        name: list(range(end - n, end))
        for name, n, end in zip(samples.names, samples.ploidy, ends, strict=True)
    }
    if isinstance(wanted, str) and wanted in rows:
        wanted = [wanted]
    if isinstance(wanted, str | Path) and bare_suffix(wanted) in (".vcf", ".bcf"):
        raise InputError(
            f"{what} is a list of the input's samples or haplotypes, but {wanted} holds genotypes. "
            "Merge them into the input, or see `coalhmm impute`."
        )
    if not isinstance(wanted, str | Path) and (chosen := np.ravel(wanted)).dtype.kind in "iu":
        if not (len(chosen) and ((chosen >= 0) & (chosen < count)).all()):
            raise InputError(f"{what} needs indices from 0 to {count - 1}, got {listing(chosen) or 'none'}.")
    else:
        groups = list(rows.values())
        chosen = np.concatenate(
            [groups[index] for index in choose_samples(wanted, list(rows), cohort.source)]
        )
    if len(repeated := samples.haplotype_names[np.bincount(chosen, minlength=count) > 1]):
        raise InputError(f"{what} holds {listing(repeated)} more than once.")
    return chosen.astype(np.int64)
