"""Annotations of background selection from mean coalescence times, and their effect on heritability."""

from coalhmm.analyses.annotation.annotate import Annotation, annotate
from coalhmm.analyses.annotation.heritability import Heritability, partition_heritability

__all__ = ["Annotation", "Heritability", "annotate", "partition_heritability"]
