"""Annotations of background selection from mean coalescence times, and their effect on heritability."""

from coalhmm.analyses.annotation.annotate import Annotation, annotate
from coalhmm.analyses.annotation.heritability import META, Heritability, partition_heritability
from coalhmm.analyses.annotation.normalise import maf_bins, quantile_normalise

__all__ = [
    "META",
    "Annotation",
    "Heritability",
    "annotate",
    "maf_bins",
    "partition_heritability",
    "quantile_normalise",
]
