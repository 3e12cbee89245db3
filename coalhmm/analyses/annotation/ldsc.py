"""The files that S-LDSC reads and writes."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from coalhmm.analyses.annotation.normalise import COMMON
from coalhmm.data.arrays import Floats
from coalhmm.errors import InputError, listing
from coalhmm.io.text import PathLike, open_text, read_table

_PLACES = ("CHR", "BP", "SNP", "CM")
_CHROMOSOMES = range(1, 23)  # the only ones that ldsc looks for


def _find(prefix: PathLike, suffix: str) -> list[Path]:
    """The file itself, PREFIX.suffix, or one for each chromosome, as ldsc's `-chr` options name them."""
    pattern = str(prefix) if "@" in str(prefix) else f"{prefix}@"
    whole = [Path(prefix), Path(f"{prefix}{suffix}.gz"), Path(f"{prefix}{suffix}")]
    split = [
        [Path(pattern.replace("@", str(number)) + suffix + ending) for ending in (".gz", "")]
        for number in _CHROMOSOMES
    ]
    for choices in ([whole], split):
        if found := [path for own in choices if (path := next(filter(Path.is_file, own), None))]:
            return found
    raise InputError(f"Found neither {prefix}{suffix} nor {prefix}1{suffix}, with or without .gz.")


def _read(path: Path, **options: Any) -> pd.DataFrame:
    """As ldsc reads it. These files have millions of rows, and ldsc has accepted them already."""
    with open_text(path) as file:
        try:
            return pd.read_csv(file, sep=r"\s+", **options)
        except UnicodeDecodeError:
            raise
        except ValueError as error:
            raise InputError(f"{path} is not the table that S-LDSC takes: {error}") from None


@dataclass(frozen=True)
class Reference:
    """The .annot files of each set of annotations, with the .frq files that say which SNPs are common."""

    annots: list[list[Path]]
    frequencies: list[Path]
    columns: list[list[str]]

    @classmethod
    def find(cls, annots: Sequence[PathLike], frq: PathLike) -> Self:
        sets, frequencies = [_find(prefix, ".annot") for prefix in annots], _find(frq, ".frq")
        for prefix, paths in zip(annots, sets, strict=True):
            if len(paths) != len(frequencies):
                raise InputError(
                    f"{prefix} names {len(paths)} .annot files but {frq} names {len(frequencies)} .frq "
                    "files. Both must cover the same chromosomes."
                )
        columns = [[name for name in _read(paths[0], nrows=0) if name not in _PLACES] for paths in sets]
        every = pd.Series([name for own in columns for name in own])
        if every.duplicated().any():
            raise InputError(f"Two .annot files have the column {listing(every[every.duplicated()])}.")
        return cls(sets, frequencies, columns)

    def common_snps(self, names: Collection[str]) -> Iterator[pd.DataFrame]:
        """These annotations of the common SNPs, a file at a time."""
        for place, path in enumerate(self.frequencies):
            frequency = _read(path, usecols=lambda name: name in ("MAF", "FRQ"), dtype=np.float64)
            if frequency.shape[1] != 1:
                raise InputError(f"{path} needs one column MAF or FRQ, as `plink --freq` writes.")
            common = frequency.iloc[:, 0].between(COMMON, 1 - COMMON, inclusive="neither")
            parts = []
            for paths, columns in zip(self.annots, self.columns, strict=True):
                if wanted := [name for name in columns if name in names]:
                    parts.append(_read(paths[place], usecols=wanted, dtype=np.float64))
                    if len(parts[-1]) != len(common) or parts[-1].isna().any(axis=None):
                        raise InputError(
                            f"{paths[place]} needs a full row for each of the {len(common):,} SNPs of "
                            f"{path}, but has {len(parts[-1].dropna()):,}."
                        )
            yield pd.concat(parts, axis=1)[common][list(names)]


@dataclass(frozen=True, eq=False)
class Fit:
    """One trait's regression. `deleted` is (blocks, annotations): `tau` without each jackknife block."""

    path: Path
    names: list[str]
    means: Floats
    tau: Floats
    tau_se: Floats
    deleted: Floats | None


def _column_of(category: str, reference: Reference) -> str | None:
    """ldsc calls the annotation NAME of set K `NAMEL2_K`, and drops NAME if the set has no other."""
    parts = re.fullmatch(r"(.*?)(?:L2)?(?:_(\d+))?", category)
    assert parts
    if not parts[1]:
        own = reference.columns[int(parts[2] or 0) :][:1]
        return own[0][0] if own and len(own[0]) == 1 else None
    return next((n for n in (parts[1], category) if any(n in own for own in reference.columns)), None)


def read_fit(given: PathLike, reference: Reference) -> Fit:
    """Read TRAIT.results, and TRAIT.part_delete if it is there."""
    path = Path(given) if Path(given).is_file() else Path(f"{given}.results")
    table = read_table(path, "S-LDSC results")
    wanted = ("category", r"prop\._snps", "coefficient", "coefficient_std_error")
    columns = [column for name in wanted if (column := table.find(name)) is not None]
    if len(columns) < len(wanted):
        raise InputError(
            f"{path} lacks Category, Prop._SNPs, Coefficient or Coefficient_std_error. Give the .results "
            "file of ldsc.py --h2 --overlap-annot --print-coefficients."
        )
    names = [_column_of(category, reference) for category in table.text(columns[0])]
    table.refuse(np.array([name is None for name in names]), "no --annot file has this category")
    table.refuse(pd.Series(names).duplicated().to_numpy(), "this category came before")
    means, tau, tau_se = (table.numbers(column, "a number") for column in columns[1:])
    table.refuse(tau_se <= 0, "a standard error must be above zero")
    deleted, jackknife = None, path.with_suffix(".part_delete")
    if jackknife.is_file():
        deleted = _read(jackknife, header=None, dtype=np.float64).to_numpy()
        if deleted.shape[1] != len(tau) or not np.allclose(jackknife_se(deleted), tau_se, rtol=0.02, atol=0):
            raise InputError(f"{jackknife} and {path} come from different runs. Run ldsc.py again.")
    return Fit(path, [str(name) for name in names], means, tau, tau_se, deleted)


def jackknife_se(deleted: Floats) -> Floats:
    return np.sqrt((len(deleted) - 1) * deleted.var(axis=0))
