"""Paths as kernels give them."""

from typing import NamedTuple

from coalhmm.data.arrays import Array


class Segments(NamedTuple):
    """Path after path, each from left to right. `haplotype` is an index into the panel."""

    start: Array
    end: Array
    generations: Array
    haplotype: Array
    path: Array
