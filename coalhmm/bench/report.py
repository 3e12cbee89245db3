"""Means over replicates, and paired differences between methods."""

import math
from collections.abc import Sequence

import pandas as pd
from scipy.special import stdtrit

KEYS = ["scenario", "method", "metric"]


def mean_and_error(table: pd.DataFrame, by: Sequence[str], value: str = "value") -> pd.DataFrame:
    """`mean`, `se`, the 95% t interval (`lower`, `upper`) and the `replicates` that have a value."""
    groups = table.groupby(list(by), sort=False, dropna=False)[value]
    summary = groups.agg(mean="mean", se="sem", replicates="count").reset_index()
    half = summary["se"] * stdtrit(summary["replicates"].to_numpy(float) - 1, 0.975)
    return summary.assign(lower=summary["mean"] - half, upper=summary["mean"] + half)


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each scenario, method and metric. `status` is "ok" only if every replicate's is."""
    statuses = results.groupby(KEYS, sort=False)["status"]
    worst = statuses.agg(lambda own: next((status for status in own if status != "ok"), "ok"))
    return mean_and_error(results, KEYS).assign(status=worst.to_numpy())


def paired_differences(results: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """Each method minus the baseline on the same replicates, which cancels the noise that they share."""
    scored = results[results["status"] == "ok"]
    is_baseline = scored["method"] == baseline
    both = scored[~is_baseline].merge(
        scored[is_baseline], on=["scenario", "replicate", "metric"], suffixes=("", "_baseline")
    )
    differences = mean_and_error(both.assign(value=both["value"] - both["value_baseline"]), KEYS)
    differences.insert(2, "baseline", baseline)
    return differences.rename(columns={"mean": "difference"})


def problems(results: pd.DataFrame) -> pd.DataFrame:
    """Each way in which a method gave no value on a scenario, with the `replicates` and `metrics` it hit."""
    groups = results[results["status"] != "ok"].groupby(["scenario", "method", "status"], sort=False)
    return groups.agg(replicates=("replicate", "unique"), metrics=("metric", "unique")).reset_index()


def _decimals(scale: float) -> int:
    """Enough for three digits of a number of this size."""
    return max(0, 2 - math.floor(math.log10(scale))) if scale else 0


def with_interval(value: float, lower: float, upper: float) -> str:
    """
    >>> with_interval(-0.0312, -0.05, -0.0124), with_interval(1520.3, float("nan"), float("nan"))
    ('-0.0312 [-0.0500, -0.0124]', '1,520')
    """
    if not math.isfinite(lower + upper):
        return number(value)
    form = f",.{_decimals(max(abs(lower), abs(upper)))}f"
    return f"{value:{form}} [{lower:{form}}, {upper:{form}}]"


def with_error(mean: float, error: float) -> str:
    """
    >>> with_error(0.96512, 0.00474), with_error(12587.2, 217.1), with_error(-0.000168, 0.005957)
    ('0.965 (0.005)', '12,587 (217)', '-0.0002 (0.0060)')
    """
    if not math.isfinite(mean + error) or not (scale := max(abs(mean), 10 * error)):
        return number(mean)
    decimals = _decimals(scale)
    return f"{mean:,.{decimals}f} ({error:,.{decimals}f})"


def number(value: float) -> str:
    """
    >>> [number(x) for x in (28475.2, 0.89432, 0.00012345, float("nan"))]
    ['28,475', '0.894', '0.000123', '']
    """
    return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"


def text_report(summary: pd.DataFrame, differences: pd.DataFrame) -> str:
    """For each scenario: means with standard errors, paired differences, and whatever did not run."""

    def wide(table: pd.DataFrame, cells: list[str]) -> str:
        grid = table.assign(cell=cells).pivot(index="metric", columns="method", values="cell")
        ordered = grid.loc[table["metric"].unique(), table["method"].unique()]
        return ordered.fillna("").rename_axis(index=None, columns=None).to_string()

    parts = []
    for scenario, rows in summary.groupby("scenario", sort=False):
        parts.append(f"\n{scenario}: mean (standard error)")
        if len(ran := rows[rows["replicates"] > 0]):
            cells = [with_error(row.mean, row.se) for row in ran.itertuples()]
            parts.append(wide(ran, cells))
        for (method, status), own in rows[rows["status"] != "ok"].groupby(["method", "status"], sort=False):
            which = f" ({', '.join(own['metric'])})" if status.startswith("undefined") else ""
            parts.append(f"  {method}{which}: {status}")
        if len(own := differences[(differences["scenario"] == scenario) & (differences["replicates"] > 1)]):
            parts.append(f"\n{scenario}: difference from {own['baseline'].iloc[0]} [95% interval]")
            cells = [with_interval(row.difference, row.lower, row.upper) for row in own.itertuples()]
            parts.append(wide(own, cells))
    return "\n".join(parts)
