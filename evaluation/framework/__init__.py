"""What a result's module is written with.

A file under `evaluation/` that defines `measure` is a result. Its docstring is its title and caption.

| Name                      | Role                                                               |
|---------------------------|--------------------------------------------------------------------|
| `measure(size)`           | The table, a row for each replicate; written to `figures/NAME.csv` |
| `draw(table)`             | Optional: a `Figure`, written to `figures/NAME.png`                |
| `summary(table)`          | Optional: a small table for the gallery                            |
| `compare(table)`          | Optional: `Claim`s, each a published value beside ours             |
| `CUT = "..."`             | Optional: the default size, the paper's, and that of `--full`      |
| `ALONE = True`            | Optional: run with no other module, as every `speed_*` module does |
| `inputs()`                | Optional: outside `Path`s or values whose change means a rerun     |

Editing `draw`, `summary`, `compare`, `CUT` or a docstring redraws without measuring again.

Write the names of peers and of public files as plain strings, in the module or in one that it imports. That
is how a run knows what to download, and what a result would lack.
"""

from coalhmm.bench import mean_and_error, number
from coalhmm.plot import colours, panels, shared_legend
from evaluation.framework.claims import Claim, mean_se, means_table
from evaluation.framework.measuring import Size, scored, shared

__all__ = [
    "Claim",
    "Size",
    "colours",
    "mean_and_error",
    "mean_se",
    "means_table",
    "number",
    "panels",
    "scored",
    "shared",
    "shared_legend",
]
