"""Run by `threads` in the environment of threads-arg: `input.npz` to `threads.trees` and `run.npz`."""

import sys
import time

import numpy as np


def main() -> None:
    import arg_needle_lib
    import pgenlib
    import threads_arg.infer  # noqa: F401  # importing is preparation
    from threads_arg.__main__ import infer
    from threads_arg.convert import threads_convert

    genotypes = np.load("input.npz")["genotypes"].astype(np.int32, order="C")
    sites, haplotypes = genotypes.shape
    with pgenlib.PgenWriter(b"data.pgen", haplotypes // 2, sites, False, hardcall_phase_present=True) as out:
        out.append_alleles_batch(genotypes, all_phased=True)
    files = ["--pgen", "data.pgen", "--map", "data.map", "--demography", "data.demo", "--out", "data.threads"]
    start = time.process_time()
    infer([*files, *sys.argv[1:]], standalone_mode=False)
    threads_convert("data.threads", "data.argn", None)
    seconds, arg = time.process_time() - start, arg_needle_lib.deserialize_arg("data.argn")
    arg_needle_lib.arg_to_tskit(arg).dump("threads.trees")
    np.savez("run.npz", seconds=seconds, offset=arg.offset)


if __name__ == "__main__":
    main()
