"""A model whose right answers are obvious, for testing the runner."""

import os
import time
from dataclasses import dataclass, field

import numpy as np

from coalhmm.data.cohort import Cohort, Contig
from coalhmm.data.decoder import Field
from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.pairs import all_pairs
from coalhmm.run.execution import Execution
from coalhmm.run.job import run

FIELDS = {
    "differ": Field(("pair", "position"), "alleles"),
    "total": Field(("pair",), dtype="float64"),
    "noisy_sum": Field(("position",), dtype="float64"),
    "segment_pair": Field(("segment",), dtype="int64"),
    "segment_contig": Field(("segment",), dtype="int64"),
}


@dataclass
class ToyDecoder:
    model: "ToyModel"
    matrices: list

    def decode(self, first, second):
        self.model.decoded.append(len(first))
        if self.model.fail_after is not None and len(self.model.decoded) > self.model.fail_after:
            raise OSError(28, os.strerror(28))
        time.sleep(self.model.pause)
        each = [(matrix[:, first] != matrix[:, second]).T for matrix in self.matrices]
        differ = np.hstack(each).astype(np.float32)
        pair, contig = np.nonzero(np.transpose([own[:, 0] for own in each]))
        return {
            "differ": differ,
            "total": differ.sum(axis=1, dtype=np.float64),
            "noisy_sum": (np.sqrt(first + second) @ differ).astype(np.float32),
            "segment_pair": pair,
            "segment_contig": contig,
        }


@dataclass
class ToyModel:
    parameters: dict = field(default_factory=dict)
    fail_after: int | None = None
    pause: float = 0.0
    decoded: list = field(default_factory=list)
    fields = FIELDS
    batch = 2

    @property
    def coordinates(self):
        return {}

    def prepare(self, contigs, positions):
        return ToyDecoder(self, [contig.haplotypes.matrix() for contig in contigs])


def toy_cohort(seed=0, sites=(30, 7, 5, 40)):
    rng = np.random.default_rng(seed)
    each = (
        Haplotypes.from_matrix(rng.integers(0, 2, (count, 14)), np.arange(count) * 3, contig=f"c{index}")
        for index, count in enumerate(sites)
    )
    return Cohort(tuple(map(Contig, each)))


def run_toy(model=None, store=None, cohort=None, **execution):
    cohort = cohort or toy_cohort()
    positions = [contig.haplotypes.positions for contig in cohort.contigs]
    how = Execution(**{"threads": 2, **execution})
    return run(model or ToyModel(), cohort, all_pairs(cohort.samples), positions, execution=how, store=store)
