import numpy as np
import pytest

from coalhmm import Haplotypes, InputError, load
from coalhmm.io.output import publish
from coalhmm.io.times import read_times
from coalhmm.prepare.pairs import choose_pairs
from coalhmm.prepare.positions import position_chooser
from tests.io.making import write


def choose_positions(cohort, at="sites"):
    return position_chooser(at)(cohort)


def contig(name):
    return Haplotypes.from_matrix(np.eye(6)[:3], [150, 200, 420], contig=name, samples="abc")


@pytest.fixture
def cohort():
    return load(contig("2"))


def listed(cohort, pairs):
    chosen = choose_pairs(cohort, pairs, 1)
    return np.transpose(chosen.take(np.arange(len(chosen)))).tolist()


def test_every_form_of_pairs(tmp_path, cohort):
    one, other = write(tmp_path / "one", "c\n"), write(tmp_path / "other", "FID IID\n1 a\n")
    file = write(tmp_path / "pairs", "My pairs\r\nFirst,Second\r\nc_2,a_1\r\n\r\na_1,b_1\r\n")
    assert len(listed(cohort, "all")) == 15
    assert listed(cohort, "within") == [[0, 1], [2, 3], [4, 5]]
    assert listed(cohort, "batches:2")[-2:] == [[2, 3], [4, 5]]
    assert sorted(listed(cohort, "15")) == listed(cohort, "all")
    assert listed(cohort, f"between:{one},{other}") == [[4, 0], [4, 1], [5, 0], [5, 1]]
    for pairs in (file, str(file), [("c_2", "a_1"), (0, 2)], np.array([[5, 0], [0, 2]])):
        assert listed(cohort, pairs) == [[5, 0], [0, 2]]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (16, "no more than 15"),
        ("0", "Cannot draw 0"),
        ("wihtin", "Pairs are all, within"),
        ("batches:0", "batches:100"),
        ([("a", "b")], "unknown haplotype 'a'"),
        ([(0, -1)], "unknown haplotype '-1'"),
        ([("a_1", "a_1")], "with itself"),
        ([], "no pairs"),
    ],
)
def test_faulty_pairs(cohort, pairs, message):
    with pytest.raises(InputError, match=message):
        choose_pairs(cohort, pairs, 1)


def test_a_misspelt_first_name_is_not_taken_for_a_header(tmp_path):
    with pytest.raises(InputError, match="unknown sample 'aa'"):
        load(contig("2"), samples=write(tmp_path / "list", "aa\nb\n"))


def test_every_form_of_positions(tmp_path, cohort):
    def chosen(cohort, at):
        return [own.tolist() for own in choose_positions(cohort, at)]

    assert chosen(cohort, "sites") == [[150, 200, 420]]
    assert chosen(cohort, "1e2") == chosen(cohort, 100) == [[200, 300, 400]]
    assert chosen(cohort, write(tmp_path / "at", "position\n300\n160\n9000\n")) == [[160, 300]]
    both = load([contig("2"), contig("3")])
    assert chosen(both, write(tmp_path / "at", "chr3 300\n")) == chosen(both, {"3": [300]}) == [[], [300]]
    for at, message in (
        (0, "whole number"),
        (1000, "No multiple"),
        ([5000], "outside"),
        ([np.nan], "finite"),
    ):
        with pytest.raises(InputError, match=message):
            choose_positions(cohort, at)
    with pytest.raises(InputError, match="name each position's contig"):
        choose_positions(both, [300])


def test_time_grids_start_at_zero_and_increase(tmp_path):
    assert read_times(write(tmp_path / "a.disc", "start\n30\n60.5\ninf\n")).tolist() == [0, 30, 60.5]
    with pytest.raises(InputError, match="line 3: times must increase"):
        read_times(write(tmp_path / "a.disc", "0\n30\n30\n"))


def test_outputs_are_whole_or_absent_and_replaced_only_on_request(tmp_path):
    def attempt(path, force, text):
        publish({path: lambda draft: [draft.write_text("half"), draft.write_text(text)]}, force=force)

    path = write(tmp_path / "out", "old")
    with pytest.raises(InputError, match="--force"):
        attempt(path, False, "new")
    with pytest.raises(TypeError):
        attempt(path, True, None)
    with pytest.raises(InputError, match="folder"):
        attempt(tmp_path, True, "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    attempt(path, True, "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["new"]


def test_a_title_above_a_list_is_skipped(tmp_path):
    cohort = load(contig("2"), samples=write(tmp_path / "list", "Cases of the second study\nc\na\n"))
    assert cohort.samples.names == ("c", "a")
