"""Small inputs for the readers' tests."""

from functools import cache

import cyvcf2
import msprime
import numpy as np

from coalhmm.prepare.callset import model_call_set

RATES = {"mutation_rate": 1.5e-8, "recombination_rate": 1e-8, "population_size": 10_000}
HEADER = """##fileformat=VCFv4.2
##contig=<ID=2>
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
##FORMAT=<ID=PS,Number=1,Type=Integer,Description="Phase set">
##INFO=<ID=END,Number=1,Type=Integer,Description="End">
"""


def record(position, calls, *, ref="A", alt="C", contig="2", filter=".", info=".", fields="GT"):
    cells = calls.split() if isinstance(calls, str) else calls
    return "\t".join([contig, str(position), f"v{position}", ref, alt, ".", filter, info, fields, *cells])


def write_vcf(path, records, names=None, header=HEADER):
    """Plain text, or bgzip or BCF if the name says so."""
    names = [f"s{i}" for i in range(records[0].count("\t") - 8)] if names is None else names
    header += "\t".join(["#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT", *names]) + "\n"
    if path.suffix == ".vcf":
        return write(path, header + "".join(f"{line}\n" for line in records))
    writer = cyvcf2.Writer.from_string(str(path), header, mode="wb" if path.suffix == ".bcf" else "wz")
    writer.write_header()
    for line in records:
        writer.write_record(writer.variant_from_string(line))
    writer.close()
    return path


def write(path, text):
    path.write_bytes(text.encode())
    return path


def phased(row):
    return [f"{a}|{b}".replace("-1", ".") for a, b in np.reshape(row, (-1, 2)).tolist()]


def records_of(positions, matrix, **common):
    return [record(at, phased(row), **common) for at, row in zip(positions, matrix, strict=True)]


@cache
def simulated(samples, length, size=10_000, seed=2):
    """Positions from 1 and a (sites, haplotypes) matrix of the segregating sites."""
    trees = msprime.sim_ancestry(
        samples, sequence_length=length, population_size=size, recombination_rate=1e-8, random_seed=seed
    )
    trees = msprime.sim_mutations(trees, rate=1.5e-8, model="binary", random_seed=seed)
    matrix = trees.genotype_matrix()
    varies = np.ptp(matrix, axis=1) > 0
    return trees.sites_position.astype(int)[varies] + 1, matrix[varies]


def only(cohort):
    (contig,) = cohort.contigs
    return contig.haplotypes


def called(cohort):
    """The only contig, as the analyses of sequence see it."""
    return only(model_call_set(cohort).cohort)


def spans(mask):
    return list(zip(mask.starts.tolist(), mask.ends.tolist(), strict=True))
