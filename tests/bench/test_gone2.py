import numpy as np

from coalhmm.bench.methods.gone2 import run_gone2, tped
from tests.bench.helpers import small


def test_gone2_gets_the_common_snps_and_their_map():
    dataset = small("array")
    rows = np.array([line.split() for line in tped(dataset.cohort, 0.2).decode().splitlines()])
    matrix = dataset.haplotypes.matrix()
    copies = matrix.sum(axis=1)
    is_common = np.minimum(copies, matrix.shape[1] - copies) > 0.2 * matrix.shape[1]
    np.testing.assert_array_equal(rows[:, 4:] == "T", matrix[is_common])
    cm = 100 * dataset.genetic_map.at(dataset.positions[is_common])
    np.testing.assert_allclose(rows[:, 2].astype(float), cm, atol=1e-6)


def test_its_first_generation_is_the_present(tmp_path, monkeypatch):
    program = tmp_path / "gone2"
    program.write_text("#!/bin/sh\nprintf 'Generation\\tNe_diploids\\n1\\t50\\n2\\t70\\n' > out_GONE2_Ne\n")
    program.chmod(0o755)
    monkeypatch.setenv("COALHMM_GONE2", str(program))
    assert run_gone2(small("array").cohort)[0].size_at([0.5, 9]).tolist() == [50, 70]
