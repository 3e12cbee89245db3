"""Missing and untyped alleles of phased targets, from their nearest neighbours in a phased panel."""

from coalhmm.analyses.imputation.api import impute

__all__ = ["impute"]
