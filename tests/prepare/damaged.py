"""Simulated call sets, and the files that callers write of them."""

from functools import cache

import msprime
import numpy as np

from coalhmm import load
from coalhmm.bench import Scenario, simulate
from tests.io.making import HEADER, phased, record, write_vcf

SIZE, RATE = 10_000, 1.25e-8
RATES = {"mutation_rate": RATE, "recombination_rate": RATE}
FIELDS = HEADER + "".join(
    f'##FORMAT=<ID={name},Number={number},Type={kind},Description="">\n'
    for name, number, kind in [
        *((name, 1, "Integer") for name in ("DP", "MIN_DP", "GQ", "LEN")),
        ("AD", "R", "Integer"),
        ("FT", 1, "String"),
    ]
)


@cache
def clean(diploids, length=1e7, seed=3, demography=SIZE, quick=False):
    model = msprime.SMCK(1) if quick else "hudson"
    shape = {"haplotypes": 2 * diploids, "length": length, "ancestry_model": model}
    scenario = Scenario(name="clean", demography=demography, **shape, **RATES)
    return simulate(scenario, seed)


def sites_of(dataset):
    """Positions from 1, and the (sites, haplotypes) matrix."""
    return dataset.haplotypes.positions + 1, dataset.haplotypes.matrix()


def read(folder, records, header=FIELDS, **options):
    return load(write_vcf(folder / "calls.vcf", records, header=header), **RATES | options)


def gvcf_records(positions, matrix, length, unread):
    """As GATK writes them: the mask `unread` is in blocks of 0/0 without reads."""
    count, records, reached = matrix.shape[1] // 2, [], 1

    def block(first, last, call):
        return record(first, [call] * count, alt="<NON_REF>", info=f"END={last}", fields="GT:DP:GQ:MIN_DP")

    kept = ~unread.contains(positions)
    events = [(at, at, row) for at, row in zip(positions[kept].tolist(), matrix[kept], strict=True)]
    events += [(int(a), int(b) - 1, None) for a, b in zip(unread.starts, unread.ends, strict=True)]
    for first, last, row in sorted(events, key=lambda event: event[0]):
        records += [block(reached, first - 1, "0/0:30:60:25")] * (first > reached)
        if row is None:
            records.append(block(first, last, "0/0:0:0:0"))
        else:
            records.append(
                record(first, [f"{call}:30:99" for call in phased(row)], alt="C,<NON_REF>", fields="GT:DP:GQ")
            )
        reached = last + 1
    return records + [block(reached, int(length), "0/0:30:60:25")] * (reached <= length)


def scaffold_file(folder, positions, matrix, length, size, extra=""):
    """The genome cut into scaffolds, which the header lists whether they have a variant or not."""
    number, at = np.divmod(positions - 1, size)
    records = [
        record(x + 1, phased(row), contig=f"s{n}") for n, x, row in zip(number, at, matrix, strict=True)
    ]
    declared = "".join(f"##contig=<ID=s{n},length={size}>\n" for n in range(int(length // size)))
    return write_vcf(folder / "scaffolds.vcf", records, header=FIELDS + declared + extra)
