"""A method as a program: the distance that the eight nearest mismatches span.

Usage: gaps.py VCF PAIRS POSITIONS MUTATION_RATE OUT
"""

import sys

import cyvcf2
import numpy as np


def main(vcf_path: str, pairs_path: str, positions_path: str, rate: str, out_path: str) -> None:
    vcf = cyvcf2.VCF(vcf_path)
    names = [f"{sample}_{copy}" for sample in vcf.samples for copy in (1, 2)]
    records = np.array([[variant.POS, *variant.genotype.array()[:, :2].ravel()] for variant in vcf])
    sites, alleles = records[:, 0], dict(zip(names, records[:, 1:].T, strict=True))
    positions, rows = np.loadtxt(positions_path, ndmin=1), []
    for first, second in np.loadtxt(pairs_path, str, ndmin=2):
        marks = np.concatenate([[0], sites[alleles[first] + alleles[second] == 1], [sites[-1] + 1]])
        after = np.searchsorted(marks, positions)
        left, right = np.maximum(after - 4, 0), np.minimum(after + 3, len(marks) - 1)
        rows.append((right - left) / (2 * float(rate) * (marks[right] - marks[left])))
    np.savetxt(out_path, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
