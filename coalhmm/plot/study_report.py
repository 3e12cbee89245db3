"""A study's figures, its HTML report and its LaTeX tables."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from coalhmm.bench.labels import LABELS, Label, is_ours, marked
from coalhmm.bench.report import KEYS, paired_differences, problems, summarise, with_error, with_interval
from coalhmm.bench.study import Study, label
from coalhmm.plot import benchmark as plots
from coalhmm.plot.markup import latex, printable, save_pdf, svg
from coalhmm.plot.style import save
from coalhmm.version import __version__

_ABSENT = "\N{EN DASH}"


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""
    verdict: str = ""


@dataclass(frozen=True)
class Grid:
    """A row for each metric and a column for each method."""

    methods: list[str]
    rows: list[tuple[Label, list[Cell]]]

    def parts(self, columns: int, rows: int = 14) -> Iterator["Grid"]:
        """Pieces that fit a page, of nearly equal width."""
        if self.methods:
            columns = math.ceil(len(self.methods) / math.ceil(len(self.methods) / columns))
        for left in range(0, len(self.methods), columns):
            for top in range(0, len(self.rows), rows):
                own = slice(left, left + columns)
                yield Grid(
                    self.methods[own], [(name, cells[own]) for name, cells in self.rows[top : top + rows]]
                )


def _signed(text: str) -> str:
    return re.sub("(?<!e)-", "\N{MINUS SIGN}", text)


def _span(values: pd.Series) -> str:
    ends = dict.fromkeys(f"{end:,.10g}" for end in (values.min(), values.max()))
    return "\N{EN DASH}".join(ends)


def _render(template: str, **values: Any) -> str:
    """Every value is escaped for the template's language, unless an HTML template marks it as safe."""
    options: dict[str, Any] = {"autoescape": True}
    if template.endswith(".tex"):
        delimiters = {"block": ("<%", "%>"), "variable": ("<<", ">>"), "comment": ("<#", "#>")}
        options = {"finalize": latex}
        for kind, (start, end) in delimiters.items():
            options |= {f"{kind}_start_string": start, f"{kind}_end_string": end}
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        **options,
    )
    return environment.get_template(template).render(values)


class Report:
    """`results` and `sizes` are those of `study_tables`, and `source` is the text of the study's file."""

    def __init__(self, study: Study, results: pd.DataFrame, sizes: pd.DataFrame, source: str = "") -> None:
        self.study, self.results, self.sizes, self.source = study, results, sizes, source
        self.summary = summarise(results)
        self.differences = paired_differences(results, study.baseline_name)
        self.ours = {entry.name for entry in study.methods if is_ours(entry.method)}

    @cached_property
    def figures(self) -> dict[str, Figure]:
        return {
            "metrics": plots.metrics(self.results, self.ours),
            "differences": plots.differences(self.differences, self.results["method"], self.ours),
            "accuracy_time": plots.accuracy_against_time(self.summary, ours=self.ours),
        }

    @cached_property
    def _drawings(self) -> dict[str, str]:
        return {name: svg(figure, name) for name, figure in self.figures.items()}

    def _name(self, method: str) -> str:
        return marked(method, method in self.ours)

    def _partial(self, row: Any) -> str:
        return f"{row.replicates} of {self.study.replicates}" * (0 < row.replicates < self.study.replicates)

    def _mean(self, row: Any) -> Cell:
        text = _signed(with_error(row.mean, row.se)) if row.replicates else row.status.partition(":")[0]
        return Cell(text, self._partial(row))

    def _difference(self, row: Any) -> Cell:
        verdict = LABELS[row.metric].verdict(row.baseline_mean, row.lower, row.upper)
        return Cell(_signed(with_interval(row.difference, row.lower, row.upper)), self._partial(row), verdict)

    def _grids(self, table: pd.DataFrame, cell: Callable[[Any], Cell]) -> dict[str, Grid]:
        grids = {}
        for scenario, own in table.groupby("scenario", sort=False):
            cells = {(row.metric, row.method): cell(row) for row in own.itertuples()}
            have = set(own.loc[own["replicates"] > 0, "method"])
            methods = [entry.name for entry in self.study.methods if entry.name in have]
            rows = [
                (LABELS[metric], [cells.get((metric, method), Cell(_ABSENT)) for method in methods])
                for metric in self.study.metrics
                if any((metric, method) in cells for method in methods)
            ]
            grids[scenario] = Grid([*map(self._name, methods)], rows)
        return grids

    def _with_baseline(self) -> pd.DataFrame:
        """The differences, each with the baseline's mean over the replicates that it pairs."""
        scored, keys = self.results[self.results["status"] == "ok"], ["scenario", "replicate", "metric"]
        baseline = scored.loc[scored["method"] == self.study.baseline_name, [*keys, "value"]]
        means = scored.drop(columns="value").merge(baseline, on=keys).groupby(KEYS)["value"].mean()
        return self.differences.join(means.rename("baseline_mean"), on=KEYS)

    def _problems(self) -> list[dict[str, str]]:
        rows = []
        for row in problems(self.results).itertuples():
            kind, _, reason = printable(row.status).partition(": ")
            if kind == "undefined":
                reason += f" ({'; '.join(LABELS[metric].name for metric in row.metrics)})"
            which = (
                "all" if len(row.replicates) == self.study.replicates else ", ".join(map(str, row.replicates))
            )
            names = {"scenario": row.scenario, "method": self._name(row.method)}
            rows.append({**names, "replicates": which, "kind": kind, "reason": reason})
        return rows

    @cached_property
    def _content(self) -> dict[str, Any]:
        study, sizes = self.study, self.sizes.assign(length=self.sizes["length"] / 1e6)
        means = self._grids(self.summary, self._mean)
        differences = self._grids(self._with_baseline(), self._difference)
        scenarios = [
            {
                "name": name,
                "data": own["data"].iloc[0],
                **{key: _span(own[key]) for key in ("haplotypes", "length", "sites", "pairs", "positions")},
                "means": means.get(name, Grid([], [])),
                "differences": differences.get(name, Grid([], [])),
            }
            for name, own in sizes.groupby("scenario", sort=False)
        ]
        methods = [
            {"name": own.name, "ours": own.name in self.ours, "parameters": label(own.parameters)}
            for own in study.methods
        ]
        runs = self.results.drop_duplicates(["scenario", "replicate", "method"])["status"]
        return {
            "study": study,
            "scenarios": scenarios,
            "methods": methods,
            "baseline": self._name(study.baseline_name),
            "metrics": {metric: LABELS[metric] for metric in study.metrics},
            "ibd_age": f"{study.max_time:,g}" * any(metric.startswith("ibd") for metric in study.metrics),
            "problems": self._problems(),
            **{kind: int(runs.str.startswith(kind).sum()) for kind in ("skipped", "failed")},
            "version": __version__,
        }

    def html(self) -> str:
        drawn = {name: self._drawings[name] for name, figure in self.figures.items() if figure.axes}
        return _render("report.html", **self._content, figures=drawn, source=self.source)

    def latex(self) -> str:
        return _render("tables.tex", **self._content)

    def write(self, path: Path) -> None:
        """report.html, tables.tex, or one of `figures` as PNG, PDF or SVG."""
        if path.suffix in (".png", ".pdf"):
            (save if path.suffix == ".png" else save_pdf)(self.figures[path.stem], path)
        elif path.suffix == ".svg":
            path.write_text(self._drawings[path.stem], "utf-8")
        else:
            path.write_text(self.html() if path.suffix == ".html" else self.latex(), "utf-8")
