"""The errors of real phased genotypes."""

import numpy as np

from coalhmm.bench import Dataset, perturb


def with_noise(dataset: Dataset, errors: float = 0.001, switches_per_cm: float = 0.1) -> Dataset:
    """Miscall this share of alleles, and switch each individual's phase this often."""
    copies, observed = dataset.haplotypes.allele_counts
    heterozygous = np.sum(2 * copies * (observed - copies) / observed**2)
    switches = switches_per_cm * 100 * dataset.genetic_map.at(dataset.haplotypes.end)
    return perturb.genotype_errors(perturb.phase_switches(dataset, float(switches / heterozygous)), errors)
