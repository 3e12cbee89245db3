"""Run by `asmc_reference`: asmc-asmc as a whole command on all pairs, given its `DecodingParams` as JSON."""

import json
import sys

import numpy as np


def main() -> None:
    from asmc.asmc import ASMC, DecodingParams

    options = json.loads(sys.argv[1])
    decoder = ASMC(DecodingParams(**options))
    if options["do_posterior_sums"]:
        decoder.set_store_per_pair_posterior_mean(False)
        np.save("out.npy", decoder.decode_all_in_job().sumOverPairs)
    else:
        decoder.decode_pairs(
            *(side.tolist() for side in np.triu_indices(decoder.get_haploid_sample_size(), 1))
        )
        np.save("out.npy", decoder.get_ref_of_results().per_pair_posterior_means)


if __name__ == "__main__":
    main()
