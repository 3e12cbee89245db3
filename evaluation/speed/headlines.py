"""The speed figures of the README and of docs/performance.md, computed from the gallery's CSVs.

`python -m evaluation.speed.headlines` rewrites what lies between `<!-- NAME -->` and `<!-- end -->` there.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from coalhmm import InputError
from evaluation.framework import mean_se
from evaluation.framework.gallery import markdown

ROOT = Path(__file__).resolve().parents[2]
PAGES = (ROOT / "README.md", ROOT / "docs" / "performance.md")
NAMES = {
    "asmc-asmc-best": "asmc-asmc at its best",
    "asmc-asmc": "asmc-asmc by its manual",
    "gamma-smc": "Gamma-SMC",
    "ibd": "coalhmm",
    "ne": "coalhmm",
    "fastsmc": "FastSMC",
    "psmc": "PSMC",
    "msmc2": "MSMC2",
}
_BLOCK = re.compile(r"^<!-- ([\w ]+) -->\n.*?^<!-- end -->$", re.M | re.S)


def rounded(value: float, digits: int = 2) -> str:
    """
    >>> [rounded(x) for x in (1234.5, 16.8, 9.96, 1.0, 0.0261, float("nan"))]
    ['1,200', '17', '10', '1.0', '0.026', '']
    """
    if pd.isna(value):
        return ""
    scientific = f"{value:.{digits - 1}e}"
    return f"{float(scientific):,.{max(0, digits - 1 - int(scientific.split('e')[1]))}f}"


def change(ratio: float) -> str:
    """
    >>> change(0.86), change(1.03), change(0.998)
    ('14% lower', '3% higher', 'the same')
    """
    percent = round(100 * (ratio - 1))
    return f"{abs(percent)}% {'higher' if percent > 0 else 'lower'}" if percent else "the same"


def _read(folder: Path, name: str) -> pd.DataFrame:
    table = pd.read_csv(path := folder / f"speed_{name}.csv", keep_default_na=False, na_values=[""])
    if "status" in table and len(absent := table["status"][table["status"] != "ok"]):
        raise InputError(f"{path} has a run that was {absent.iloc[0]}. Measure it again with every peer.")
    return table


def _table(table: pd.DataFrame, columns: Mapping[str, str], finer: Sequence[str] = ()) -> str:
    """Numbers get two digits, or three in the `finer` columns."""
    shown = table[list(columns)].replace(NAMES)
    for name in shown.select_dtypes("number"):
        shown[name] = [rounded(value, 3 if name in finer else 2) for value in shown[name]]
    return markdown(shown.fillna("").rename(columns=columns))


def _speeds(rows: pd.DataFrame) -> list[str]:
    return ["; ".join(f"{rounded(x)}x" for x in rows[name]) for name in ("speed_up", "command_speed_up")]


def _asmc_headlines(table: pd.DataFrame) -> list[list[str]]:
    even = table[(table["advantage"] == "none") & (table["vector_bits"] == table["vector_bits"].max())]
    rows = []
    for (data, peer), own in even[even["peer"] != "asmc-asmc"].groupby(["data", "peer"], sort=False):
        means = own.groupby("output")[["speed_up", "command_speed_up", "rmse_ratio"]].mean()
        job = f"ASMC, {data}: " + "; ".join(name.removesuffix("s") + "s" for name in means.index)
        beside = "Gamma-SMC, no map or history for either" if peer == "gamma-smc" else NAMES[peer]
        rows.append([job, beside, *_speeds(means), f"RMSE {change(means.loc['mean', 'rmse_ratio'])}"])
    return rows


def _joint_headline(table: pd.DataFrame) -> list[str]:
    """On the replicates that SINGER ran on. Its time is its whole command's, so only one ratio is given."""
    both = (
        table.pivot_table(["seconds", "rmse", "log_rmse"], ["setting", "replicate"], "method").dropna().mean()
    )
    ratios = both.xs("joint", level="method") / both.xs("singer", level="method")
    accuracy = f"RMSE {change(ratios['rmse'])}; that of ln T {change(ratios['log_rmse'])}"
    return ["Joint, 40 haplotypes, all pairs", "SINGER", f"{rounded(1 / ratios['seconds'])}x", "", accuracy]


def _xsmc_headline(table: pd.DataFrame) -> list[str]:
    jobs = table.set_index("job").loc[["1 path", "MAP path"]]
    return ["XSMC: a sampled path; the MAP path", "xsmc", *_speeds(jobs), "The same model"]


def _history_headline(table: pd.DataFrame) -> list[str]:
    """Speed is beside the quicker peer, and error beside whichever is the better on each history."""
    timed = table.dropna(subset="seconds").set_index("method")[["seconds", "command_seconds"]]
    quickest = timed.drop("ne")["seconds"].idxmin()
    speeds = [f"{rounded(ratio)}x" for ratio in timed.loc[quickest] / timed.loc["ne"]]
    errors = table.pivot_table("error", "history", "method")
    ratios = errors["ne"] / errors.drop(columns="ne").min(axis=1)
    accuracy = (
        f"Error {change(ratios.mean())} on average, and lower on {sum(ratios < 1)} of {len(ratios)} histories"
    )
    return ["Ne(t)", f"The better of PSMC and MSMC2; {NAMES[quickest]} for speed", *speeds, accuracy]


def _ibd_headline(table: pd.DataFrame) -> list[str]:
    """The run of a peer that we beat by least."""
    peers = table[table["method"] != "ibd"]
    closest = peers.nsmallest(1, "speed_up")
    run = closest.iloc[0]
    accuracy = f"auPRC {run['our_auprc']:.2f} against {run['auprc']:.2f}"
    if len(unmatched := peers[peers["speed_up"].isna()].nlargest(1, "auprc")):
        method, area = unmatched.iloc[0][["method", "auprc"]]
        accuracy += f"; {NAMES.get(method, method)} can reach {area:.2f}, which we do not"
    beside = f"{NAMES.get(run['method'], run['method'])} at {run['setting']}"
    return ["IBD, 5,000 haplotypes", beside, *_speeds(closest), accuracy]


def _asmc_tables(table: pd.DataFrame) -> dict[str, str]:
    table = table.assign(bits=table["vector_bits"].astype(int).astype(str))
    case = {"data": "Data", "output": "Output", "peer": "Peer", "bits": "Our vector bits"}
    case |= {"our_grid": "Our grid", "advantage": "Only we know"}
    groups = table.groupby(list(case), sort=False)
    means = groups.mean(numeric_only=True).assign(ratio=groups["speed_up"].agg(mean_se)).reset_index()
    decoding = {"ms_per_pair": "ms a pair", "peer_ms_per_pair": "Peer's", "ratio": "Ratio"}
    commands = {"command_seconds": "Seconds", "peer_command_seconds": "Peer's", "command_speed_up": "Ratio"}
    accuracy = {"rmse_ratio": "RMSE over peer's", "kinship_r2": "Kinship r²", "peer_kinship_r2": "Peer's"}
    accuracy |= {"mean_ratio": "Mean over truth", "peer_mean_ratio": "Peer's", "r2_with_peer": "r² with peer"}
    widest = means[means["vector_bits"] == means["vector_bits"].max()]
    whole = widest[widest["advantage"] == "none"].dropna(subset="command_speed_up")
    memory = {"peak_mb": "Peak MB", "peer_peak_mb": "Peer's"}
    sizes = table.drop_duplicates(["data", "replicate"]).groupby("data").mean(numeric_only=True)
    fine = means[means["our_grid"] != "default"].iloc[0]
    return {
        "asmc workload": f"The workload is {table['workload'].iloc[0]}, over {sizes['mb'].max():g} Mb, with "
        f"{table['replicate'].nunique()} seeds. "
        + " ".join(
            f"The {data} has {own.haplotypes:.0f} haplotypes and about {rounded(own.sites)} sites."
            for data, own in sizes.iterrows()
        ),
        "asmc decoding": _table(means, case | decoding | memory),
        "asmc commands": _table(whole, {name: case[name] for name in ("data", "output", "peer")} | commands),
        "asmc accuracy": _table(
            widest.dropna(subset="rmse"),
            {name: case[name] for name in ("data", "peer", "advantage")} | accuracy,
            list(accuracy),
        ),
        "kernel": f"At 69 intervals the kernel takes {rounded(1e6 * fine['ms_per_pair'] / fine['sites'])} ns "
        "for each pair and site.",
    }


def _history_table(table: pd.DataFrame) -> str:
    errors = table.pivot_table("error", "history", "method", aggfunc=mean_se, sort=False)
    errors.index = "Error, " + errors.index
    timed = table.dropna(subset="seconds").set_index("method")
    costs = timed[["seconds", "command_seconds"]].T.map(rounded).set_axis(["Fit, s", "Command, s"])
    return markdown(pd.concat([errors, costs]).rename(columns=NAMES).reset_index(names="Measure"))


def _scale_tables(table: pd.DataFrame) -> dict[str, str]:
    runs, hours = table.dropna(subset="seconds").copy(), table.set_index("job")["core_hours"]
    for name in ("haplotypes", "sites", "pairs"):
        runs[name] = [f"{count:,.0f}" for count in runs[name]]
    columns = {name: name.capitalize() for name in ("job", "haplotypes", "sites", "pairs", "seconds")}
    return {
        "scale": _table(runs, columns | {"peak_mb": "Peak MB"}),
        "projections": f"Two threads are {runs['speed_over_one_thread'].max():.2f} times as fast as one. "
        "As a **projection** from these rates, with default grids, the ASMC\npaper's UK Biobank analysis "
        "(2.2 billion pairs at 678,956 SNPs) would take about "
        f"{rounded(hours['UK Biobank (projection)'])} core-hours, and its GoNL\nanalysis (495,510 pairs over "
        f"2.7 Gb) about {rounded(hours['GoNL (projection)'])}.",
    }


def blocks(folder: Path) -> dict[str, str]:
    """The text of each named block, from the CSVs in `folder`."""
    asmc, xsmc, history, ibd = (_read(folder, name) for name in ("asmc", "xsmc", "size_history_peers", "ibd"))
    rows = [*_asmc_headlines(asmc), _joint_headline(pd.read_csv(folder / "joint.csv"))]
    rows += [_xsmc_headline(xsmc), _history_headline(history), _ibd_headline(ibd)]
    heads = [f"One core, {asmc['vector_bits'].max():.0f}-bit vectors", "Beside", "Speed of decoding"]
    ratios = {"speed_up": "Ratio", "command_speed_up": "Command ratio"}
    xsmc_columns = {"job": "Job", "mb": "Mb", "seconds": "Seconds", "xsmc_seconds": "xsmc's"}
    xsmc_columns |= {"command_seconds": "Command, s", "xsmc_command_seconds": "xsmc's"}
    ibd_columns = {"method": "Method", "history": "History given", "setting": "Setting", "auprc": "auPRC"}
    ibd_columns |= {"seconds": "Seconds", "command_seconds": "Command, s", "ours": "Beside our"}
    startup = {"job": "Whole process", "first_run_seconds": "First run ever, s", "seconds": "Later runs, s"}
    return {
        "headlines": markdown(pd.DataFrame(rows, columns=[*heads, "Of the whole command", "Accuracy"])),
        **_asmc_tables(asmc),
        "xsmc": _table(xsmc[~xsmc["job"].str.startswith("scaling")], xsmc_columns | ratios),
        "size history": _history_table(history),
        "ibd": _table(ibd, ibd_columns | ratios, ["auprc"]),
        **_scale_tables(_read(folder, "scale")),
        "startup": _table(_read(folder, "startup"), startup),
    }


def rewritten(page: str, texts: Mapping[str, str]) -> str:
    return _BLOCK.sub(lambda found: f"<!-- {found[1]} -->\n{texts[found[1]]}\n\n<!-- end -->", page)


def main(folder: Path = ROOT / "figures") -> None:
    texts = blocks(folder)
    for page in PAGES:
        page.write_text(rewritten(page.read_text(), texts))


if __name__ == "__main__":
    main()
