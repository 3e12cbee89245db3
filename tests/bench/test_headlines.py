"""The figures that the README and docs/performance.md quote are those of the committed CSVs."""

import pandas as pd
import pytest

from coalhmm import InputError
from evaluation.comparisons.robustness import METRICS, with_changes
from evaluation.speed import headlines
from evaluation.speed.ibd import with_speed_ups


def test_every_quoted_figure_is_that_of_its_csv():
    texts, pages = (
        headlines.blocks(headlines.ROOT / "figures"),
        [page.read_text() for page in headlines.PAGES],
    )
    for page in pages:
        assert headlines.rewritten(page, texts) == page, "Run python -m evaluation.speed.headlines"
    assert {name: "".join(pages).count(f"<!-- {name} -->\n") for name in texts} == dict.fromkeys(texts, 1)


def test_no_headline_comes_from_a_table_that_lacks_a_peer(tmp_path):
    (tmp_path / "speed_asmc.csv").write_text("peer,status\ngamma-smc,skipped: not installed\n")
    with pytest.raises(InputError, match=r"speed_asmc\.csv has a run that was skipped"):
        headlines.blocks(tmp_path)


def test_an_ibd_peer_is_set_beside_our_quickest_run_with_its_accuracy_and_information():
    runs = [
        ("ibd", "true", "informed", 0.8, 0.5, 1.0),
        ("ibd", "none", "rough", 0.6, 1.0, 2.0),
        ("ibd", "none", "slow", 0.75, 8.0, 9.0),
        ("ibd", "none", "enough", 0.7, 2.0, 6.0),
        ("hap-ibd", "none", "1 cM", 0.7, 3.0, 3.0),
        ("hap-ibd", "none", "0.5 cM", 0.78, 4.0, 4.0),
    ]
    columns = ["method", "history", "setting", "auprc", "seconds", "command_seconds"]
    table = with_speed_ups(pd.DataFrame(runs, columns=columns))
    assert table.loc[4, ["ours", "speed_up", "command_speed_up"]].tolist() == ["enough", 1.5, 0.5]
    assert table["speed_up"].count() == 1


def test_a_damaged_run_is_paired_with_its_own_replicate_and_method():
    runs = [
        ("a", 1, "None", 1),
        ("a", 2, "None", 2),
        ("b", 1, "None", 4),
        ("a", 2, "Bad", 10),
        ("b", 1, "Bad", 10),
    ]
    table = pd.DataFrame(runs, columns=["method", "replicate", "condition", "value"])
    table = table.assign(data="array", baseline="None", **dict.fromkeys(METRICS, table["value"]))
    assert with_changes(table)["bias_change"].tolist() == [0, 0, 0, 8, 6]
