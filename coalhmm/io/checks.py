"""Whether data can be taken as sequence."""

from coalhmm.data.cohort import Cohort
from coalhmm.errors import InputError


def require_sequence(cohort: Cohort) -> None:
    """Refuse data whose density shows that most variants are left out."""
    sites = sum(contig.haplotypes.num_sites for contig in cohort.contigs)
    bases = sum(contig.haplotypes.called.length for contig in cohort.contigs)
    if cohort.parameters.get("assume_sequence") or sites < 500 or len(cohort.samples.owner) < 200:
        return
    if sites / bases < 3e-4:
        raise InputError(
            f"{cohort.source} has only {1e6 * sites / bases:.0f} sites per Mb. Use --data array."
        )
