import re
import shutil
import subprocess
from collections import Counter
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from coalhmm.bench import Method, Scenario, known_methods
from coalhmm.bench.labels import LABELS, our_names
from coalhmm.bench.runner import COLUMNS
from coalhmm.bench.scoring import METRICS
from coalhmm.bench.study import Entry, Study
from coalhmm.plot.study_report import Report

PLACE = "<i>$a$</i> & b_1"
RIVAL = r"_[x] \bad{$^}"
FAULT = 'failed: <script>"50%" #1 ~ é μ 漢 \x1b[31m\x00--></script>'


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.rows, self.in_cell = Counter(), [], [], False
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1
        self.attributes += attrs
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self.in_cell = True

    def handle_endtag(self, tag):
        self.in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        if self.in_cell:
            self.rows[-1][-1] += data


def report_of(values, metrics=("rmse", "seconds"), scenarios=(PLACE,)):
    """`values` gives each method's value or status in each replicate. The first method is our ASMC."""
    methods = [known_methods()["asmc"], *[Method("other", lambda task: None)] * (len(values) - 1)]
    replicates = len(next(iter(values.values())))
    study = Study(
        scenarios=[Scenario(name=name) for name in scenarios],
        methods=list(map(Entry, values, methods)),
        metrics=metrics,
        replicates=replicates,
    )
    rows = [
        (scenario, n, method, metric, *((np.nan, value) if isinstance(value, str) else (value, "ok")), n)
        for scenario in scenarios
        for method, own in values.items()
        for n, value in enumerate(own, 1)
        for metric in metrics
    ]
    sizes = {"data": "array", "haplotypes": 20, "length": 2.5e6, "pairs": 32, "positions": 500}
    each = [{"scenario": name, "sites": 1200 + n, **sizes} for name in scenarios for n in range(replicates)]
    return Report(study, pd.DataFrame(rows, columns=COLUMNS), pd.DataFrame(each), f"name = '{PLACE}'")


@pytest.fixture(scope="module")
def report():
    return report_of(
        {
            "mine": [1000, 2000, 3000],
            RIVAL: [1090, 2100, 3110],
            "shaky": [900, FAULT, 3100],
            "absent": ["skipped: not installed"] * 3,
        }
    )


def test_every_metric_has_a_label_a_unit_and_a_direction():
    assert LABELS.keys() == METRICS.keys()
    assert len({label.title for label in LABELS.values()}) == len(METRICS)
    for metric, label in LABELS.items():
        assert ("_" in label.title, label.meaning.endswith(".")) == (False, True)
        assert (label.better == "higher") == bool(re.search("r2$|^ibd_", metric))
        assert label.better.startswith("nearer") == bool(re.search("bias|coverage", metric))
        assert (label.unit == "generations") == bool(re.fullmatch("(map_|median_)?(rmse|err_a)", metric))


def test_only_the_packages_own_methods_are_ours():
    assert {"asmc", "xsmc", "ibd", "ne"} <= our_names()
    assert not {"asmc-asmc", "xsmc-authors", "gamma-smc", "psmc", "tsinfer-tsdate"} & our_names()


def test_the_page_gives_sizes_means_paired_differences_and_failures(report):
    rows = Page(report.html()).rows
    assert [PLACE, "array", "20", "2.5", "1,200\N{EN DASH}1,202", "32", "500"] in rows
    assert ["Metric", "Better", "mine (coalhmm)", RIVAL, "shaky"] in rows
    means, differences = (row[1:] for row in rows if row[0] == "RMSE (generations)" and row[-1] != "rmse")
    assert means == ["lower", "2,000 (577)", "2,100 (583)", "2,000 (1,100) 2 of 3 replicates"]
    # The differences are 90, 100 and 110, and t is 4.303 for two degrees of freedom.
    assert differences[1:] == ["100 [75, 125] worse", "0 [\N{MINUS SIGN}1,271, 1,271] 2 of 3 replicates"]
    assert ["absent", PLACE, "all", "skipped", "not installed"] in rows
    assert ["shaky", PLACE, "2", "failed", '<script>"50%" #1 ~ é μ 漢  --></script>'] in rows


def test_the_page_needs_no_other_file_and_has_no_users_markup(report):
    page = Page(report.html())
    assert [page.tags[tag] for tag in ("svg", "script", "i", "link", "img", "image")] == [3, 0, 0, 0, 0, 0]
    names = [value for key, value in page.attributes if key == "id"]
    assert len(set(names)) == len(names)
    assert {value for key, value in page.attributes if key.endswith(("href", "src"))} <= {
        f"#{n}" for n in names
    }


def test_figures_are_vectors_whose_text_is_the_users(report, tmp_path):
    for name in ("metrics.svg", "metrics.pdf"):
        report.write(tmp_path / name)
    texts = {text.strip() for text in ElementTree.parse(tmp_path / "metrics.svg").getroot().itertext()}
    assert {PLACE, RIVAL, "mine (coalhmm)", "RMSE (generations)", "lower is better"} <= texts
    assert not re.search(rb"/Subtype /(Image|Type3)", (tmp_path / "metrics.pdf").read_bytes())


def test_latex_has_the_same_numbers_and_no_users_commands(report):
    text = report.latex()
    assert r"RMSE (generations) & lower & 2,000 (577) & 2,100 (583)" in text
    assert r"100 {[}75, 125{]}~$\bigtriangledown$" in text
    assert r"\_{[}x{]} \textbackslash{}bad\{\$\textasciicircum{}\}" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_within_the_page_even_for_a_large_study(report, tmp_path):
    large = report_of({f"m{n}": [n, 2 * n + 1] for n in range(5)}, tuple(METRICS), ("a", "b", "c", "d"))
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{array,booktabs}}\begin{{document}}{report.latex()}"
        rf"{large.latex()}\end{{document}}",
        "utf-8",
    )
    words = ["pdflatex", "-interaction=nonstopmode", "-no-shell-escape", "-draftmode", "paper.tex"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert (done.returncode, re.findall("^!.*|Overfull.*|.*too large.*", done.stdout, re.MULTILINE)) == (
        0,
        [],
    )


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"only": [5.0]}, "One replicate gives no standard errors"),
        ({"only": ["failed: no"]}, "No method gave a result"),
        ({"first": ["skipped: no"] * 2, "second": [0.0, 0.0]}, "2 finished, 2 skipped and 0 failed"),
    ],
)
def test_a_study_with_little_to_show_still_has_a_report(values, words):
    report = report_of(values)
    assert words in report.html()
    assert r"\begin{tabular}" in report.latex()
