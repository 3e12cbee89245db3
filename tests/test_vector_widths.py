"""A model that is built on one processor decodes alike on any other."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from coalhmm import Haplotypes, jit, load
from coalhmm.asmc.model import AsmcModel
from coalhmm.asmc.settings import Settings
from coalhmm.data.outputs import Request
from tests.io.making import RATES, simulated

# Any width compiles on any processor; it is only slower where the registers are narrower.
WORKER = """
import pickle, sys
from coalhmm import jit
jit.REGISTER = int(sys.argv[1]) or jit.REGISTER
from tests.test_vector_widths import build, decode
models = [build(), pickle.load(sys.stdin.buffer)]
pickle.dump((jit.REGISTER, models[0], [decode(model) for model in models]), sys.stdout.buffer)
"""


def cohort():
    positions, matrix = simulated(6, 1e5, 40_000)
    return load(Haplotypes.from_matrix(matrix, positions), **RATES | {"population_size": 40_000})


def build():
    settings = Settings(data="sequence", emission="pair", window=1500)  # up to a dozen mismatches a window
    grid = np.append(0, np.geomspace(100, 5e5, 12))
    return AsmcModel.build(cohort(), cohort().prior.histories[0], grid, settings, Request(["mean"]))


def decode(model):
    (contig,) = cohort().contigs
    return model.prepare([contig], [contig.haplotypes.positions]).decode(*np.triu_indices(12, 1))["mean"]


@pytest.mark.parametrize("width", [width for width in (4, 8, 16) if width != jit.REGISTER] + ["no AVX"])
def test_every_width_agrees_whoever_built_the_model(tmp_path, width):
    changes = {"NUMBA_CACHE_DIR": str(tmp_path)} | ({"NUMBA_ENABLE_AVX": "0"} if width == "no AVX" else {})
    command = [sys.executable, "-c", WORKER, str(0 if width == "no AVX" else width)]
    done = subprocess.run(command, input=pickle.dumps(build()), env=os.environ | changes, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    used, their_model, theirs = pickle.loads(done.stdout)
    assert used == (4 if width == "no AVX" else width)
    for found in (*theirs, decode(their_model)):
        np.testing.assert_allclose(found, decode(build()), rtol=2e-3)
