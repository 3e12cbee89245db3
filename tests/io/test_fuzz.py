"""Whatever text a parser of ours is given, it answers or raises `InputError`."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from coalhmm import Haplotypes, InputError, load, size_history
from coalhmm.io.text import read_table
from coalhmm.io.times import read_times
from coalhmm.prepare.pairs import choose_pairs
from coalhmm.prepare.positions import position_chooser
from tests.io.making import write
from tests.io.test_histories import FILES
from tests.io.test_maps import LAYOUTS

DATA = Haplotypes.from_matrix(np.eye(4), [1000, 2000, 3000, 9000], contig="2", samples="ab")
quick = settings(
    max_examples=40, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)


def option(name, **others):
    return lambda path: load(DATA, **{name: path}, **others)


def history(path):
    size_history(path, mutation_rate=1e-8, time_units="generations")


PARSERS = {
    **{f"{name}.map": (LAYOUTS[name], option("genetic_map")) for name in ("plink", "hapmap", "bare gmap")},
    **{name: (text, history) for name, (text, _) in FILES.items() if name not in ("a.yaml", "years.demo")},
    "a.bed": ("chr2\t0\t1500\nchr2\t2500\t9500\n", option("keep_mask")),
    "a.bedgraph": ("2 0 5000 1e-8\n2 6000 9500 2e-8\n", option("mutation_map")),
    "samples": ("sample\nb\na\n", option("samples")),
    "pairs": ("a_1 b_1\nb_2 a_1\n", lambda path: choose_pairs(load(DATA), path)),
    "positions": ("2 1500\n2 2500\n", lambda path: position_chooser(path)(load(DATA))),
    "a.disc": ("0\n30\n60\n", read_times),
    "a.haps": ("2 r1 100 A C 0 1 1 1\n2 r2 250 A C 1 0 ? -\n", load),
    "a.psmcfa": (">1\nNTKT\nTK\n>2\nK\n", load),
    "a.mhs": ("2\t100\t60\tACAA\n2\t900\t10\tAAAC,AACA\n", load),
}
PIECES = st.sampled_from([*'\t\n ,;"#.-*0e\x00é²٣', "", "nan", "inf", "1e999", "9" * 25, "\r", "chr"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", PARSERS)
@quick
@given(edits=st.lists(st.tuples(st.integers(0, 200), st.integers(0, 12), PIECES), max_size=4))
def test_damaged_files_never_crash(tmp_path, name, edits):
    text, parse = PARSERS[name]
    write(tmp_path / "a.sample", "ID_1 ID_2 missing\n0 0 0\na a 0\nb b 0\n")
    for at, removed, piece in edits:
        at %= len(text) + 1
        text = text[:at] + piece + text[at + removed :]
    with suppress(*[InputError] * bool(edits)):
        parse(write(tmp_path / name, text))


@quick
@given(
    rows=st.lists(st.tuples(st.integers(0, 10**9), st.floats(0, 1e6)), min_size=1, max_size=6),
    separator=st.sampled_from(["\t", " ", "   ", ",", ", ", ";"]),
    newline=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    top=st.sampled_from(["", "\ufeff", "# a remark\n", "My table\n\n"]),
    quote=st.sampled_from(["", '"']),
)
def test_a_table_reads_the_same_however_it_is_saved(tmp_path, rows, separator, newline, top, quote):
    cells = [("name", "position", "value"), *(("chr2", *row) for row in rows)]
    text = top + newline.join(separator.join(f"{quote}{cell}{quote}" for cell in row) for row in cells)
    table = read_table(write(tmp_path / "table", text))
    assert table.header == ["name", "position", "value"]
    assert list(zip(table.whole_numbers(1, ""), table.numbers(2, ""), strict=True)) == rows
