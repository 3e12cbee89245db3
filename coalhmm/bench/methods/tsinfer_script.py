"""Run by `tsinfer_tsdate` in tsinfer's own environment: `input.npz` to `dated.trees` and `nodes.npz`."""

import os
import time
from typing import Any

import numpy as np


def variant_data(genotypes: Any, positions: Any, length: int) -> Any:
    import tsinfer
    import zarr

    sites, individuals = len(positions), genotypes.shape[1] // 2
    store: Any = zarr.group()
    for name, values in {
        "call_genotype": genotypes.reshape(sites, individuals, 2),
        "call_genotype_phased": np.ones((sites, individuals), bool),
        "variant_position": positions,
        "variant_allele": np.tile(["A", "T"], (sites, 1)),
        "variant_contig": np.zeros(sites, np.int8),
        "contig_id": np.array(["1"]),
        "sample_id": np.arange(individuals).astype(str),
    }.items():
        store.array(name, values, chunks=values.shape)  # left to itself, zarr may split a diploid
    return tsinfer.VariantData(store, np.full(sites, "A"), sequence_length=length)


def main() -> None:
    os.environ["TSDATE_ENABLE_NUMBA_CACHE"] = "1"
    import tsdate
    import tsinfer

    given = np.load("input.npz")
    for sites in (slice(300), slice(None)):  # the first, short run compiles
        positions = given["positions"][sites]
        length = positions[-1] + 1 if sites.stop else given["length"]
        data = variant_data(given["genotypes"][sites], positions, int(length))
        start = time.process_time()
        trees = tsdate.preprocess_ts(tsinfer.infer(data), erase_flanks=False)
        dated, fit = tsdate.date(trees, mutation_rate=float(given["mutation_rate"]), return_fit=True)
    seconds, posteriors = time.process_time() - start, fit.node_posteriors()
    dated.dump("dated.trees")
    np.savez("nodes.npz", seconds=seconds, mean=posteriors["mean"], variance=posteriors["variance"])


if __name__ == "__main__":
    main()
