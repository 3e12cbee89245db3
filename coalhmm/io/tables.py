"""Writing a table of results, and naming the files that go with it."""

from pathlib import Path

import pandas as pd

from coalhmm.io.text import PathLike, bare_suffix

_EXACT = ("max_time", "cm", "top_position")


def beside(table: PathLike, word: str = "", suffix: str | None = None) -> Path:
    """A name that goes with a table's.

    >>> beside("a.1.tsv.gz", ".loci").name, beside("a.1", suffix=".png").name
    ('a.1.loci.tsv.gz', 'a.1.png')
    """
    path = Path(table)
    known = bare_suffix(path) in (".tsv", ".csv", ".txt")
    cut = path.name.lower().rindex(bare_suffix(path)) if known else len(path.name)
    return path.parent / (path.name[:cut] + word + (suffix or path.name[cut:] or ".tsv"))


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Estimates to six digits; with tabs, or commas for a .csv; compressed if the name says so."""
    exact = {name: table[name].map("{:.15g}".format) for name in _EXACT if name in table}
    separator = "," if bare_suffix(path) == ".csv" else "\t"
    table.assign(**exact).to_csv(path, sep=separator, index=False, float_format="%.6g")
