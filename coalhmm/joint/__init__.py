"""Pairwise posteriors, sharpened by what the other haplotypes say."""
