"""`coalhmm ne` beside PSMC and MSMC2.

One 50 Mb diploid a replicate. Every method is told the mutation rate and nothing else. PSMC runs with
`-N25 -t15 -r5 -p 4+25*2+4+6`, and MSMC2 with its defaults. The error is the RMS of ln(estimated / true Ne)
over log time from 1,000 to 100,000 generations. CPU seconds on one core are measured on the first human
genome, side by side. The peers' are those of the whole program; ours are given for the fit, after
compilation, and for the whole command from a VCF, without its plot. The zigzag history is left out, because
MSMC2 stopped with an error on it.
"""

from contextlib import nullcontext
from typing import Any

import numpy as np
import pandas as pd

from coalhmm import Cohort, SizeHistory
from coalhmm.bench import Task, Unavailable, known_methods
from evaluation.framework import Size, means_table
from evaluation.speed.timing import afresh, our_command_seconds
from simulations.size_histories import HISTORIES, as_cohort, genome

METHODS = ("ne", "psmc", "msmc2")
TIMED = "human", 1001  # lower seeds were used in designing the fit
SCORED = np.geomspace(1e3, 1e5, 401)[:-1] * 10 ** (1 / 400)
CUT = "The peers take a minute a genome, so there is one of each history; `--full` has 10."


def _fit(method: str, cohort: Cohort, truth: SizeHistory) -> dict[str, Any]:
    first, second = np.triu_indices(2, 1)
    task = Task(
        cohort=cohort, data="sequence", first=first, second=second, positions=first, outputs=("history",)
    )
    try:
        found = known_methods()[method].run(task).history
    except Unavailable as reason:
        return {"status": f"skipped: {reason}"}
    error = np.sqrt(np.mean(np.log(found.size_at(SCORED) / truth.size_at(SCORED)) ** 2))
    return {"status": "ok", "error": error, "seconds": task.seconds}


def measure(size: Size) -> pd.DataFrame:
    rows = []
    for name in size(["human"], ["constant", "growth", "human", "cattle"]):
        history = HISTORIES[name]()
        truth = history.truth
        for seed in (1000 + number for number in size.seeds(1, 1, 10)):
            cohort = as_cohort(genome(history, size(1e7, 5e7), seed), history)
            timed = (name, seed) == TIMED
            for method in METHODS[: size(1, None)]:
                with afresh() if timed else nullcontext():
                    row = {"history": name, "replicate": seed, "method": method} | _fit(method, cohort, truth)
                # A cached run was timed earlier, perhaps beside other work.
                row["seconds"] = row["command_seconds"] = row.get("seconds", np.nan) if timed else np.nan
                if timed and method == "ne":
                    words = "ne --no-plot -o ne.tsv"
                    row["command_seconds"] = np.nan if size.quick else our_command_seconds(cohort, words)
                rows.append(row)
    return pd.DataFrame(rows)


def summary(table: pd.DataFrame) -> pd.DataFrame:
    columns = {"error": "RMS error of ln Ne", "seconds": "Fit, s", "command_seconds": "Command, s"}
    return means_table(table, ["history", "method"], columns)
