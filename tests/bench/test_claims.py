"""The rules behind the gallery's verdicts."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evaluation.framework.claims import Claim, Headline, Measured
from evaluation.papers.headlines import PAPERS

FIGURES = Path(__file__).parents[2] / "figures"


@pytest.mark.parametrize(
    ("values", "published_se", "verdict"),
    [
        ([0.80, 0.81, 0.82], 0, "agrees"),
        ([0.50, 0.51, 0.52], 0, "disagrees"),
        ([0.5, 0.8, 1.1], 0, "inconclusive"),
        ([0.80, 0.81, 0.82], 0.1, "inconclusive"),
        ([0.8], 0, "inconclusive"),
        ([np.nan], 0, "not tested"),
    ],
)
def test_agreement_needs_a_narrow_interval_in_the_right_place(values, published_se, verdict):
    assert Claim.near("r2", 0.8, values, published_se=published_se).verdict == verdict


@pytest.mark.parametrize("noise", [0.01, 0.1, 1])
def test_no_amount_of_noise_earns_agreement_for_a_value_out_of_range(noise):
    draws = np.random.default_rng(1).normal(1.101, noise, (600, 3))
    verdicts = [Measured.of(own).verdict(0.9, 1.1) for own in draws]
    assert verdicts.count("agrees") / len(draws) < 0.05


def test_a_self_check_never_outvotes_a_reproduction():
    sign = Claim.bounded("Effect", "negative", [-0.5, -0.51], high=0).testing("effect")
    value = Claim.near("Effect", -0.81, [-0.5, -0.51]).testing("effect")
    absent = Claim.untested("Effect", "-0.81", "No data.").testing("effect")
    rows = ([sign], [sign, value], [sign, absent], [value.testing("another")])
    found = [Headline("effect", "It is -0.81").judge({"result": own}) for own in rows]
    assert [(own.verdict, own.kind) for own in found] == [
        ("agrees", "self-check"),
        ("disagrees", "reproduction"),
        ("not tested", "reproduction"),
        ("not tested", "reproduction"),
    ]


@pytest.mark.parametrize("paper", PAPERS)
def test_the_committed_results_test_every_headline_and_no_other(paper):
    tested = set()
    for csv in FIGURES.glob(f"{paper}_*.csv"):
        module = import_module(f"evaluation.{csv.stem.replace('_', '.', 1)}")
        if hasattr(module, "compare"):
            table = pd.read_csv(csv, keep_default_na=False, na_values=[""])
            tested |= {claim.headline for claim in module.compare(table)}
    assert tested - {""} == {headline.key for headline in PAPERS[paper].headlines}
