"""Join the segments that phase switches have cut a tract into."""

import numpy as np

from coalhmm.analyses.ibd.layout import Layout
from coalhmm.data.arrays import Bools, Floats, Ints

_LEAST_SCORE = 0.3
_FURTHEST = 0.002  # Morgans between two segments of a tract
_LOOK_BACK = 4


def opened_by(opens: Bools) -> Ints:
    """The first row of each row's tract, if the rows of a tract follow one another."""
    return np.flatnonzero(opens)[np.cumsum(opens) - 1]


def join_tracts(
    first: Ints, second: Ints, steps: Ints, score: Floats, partner: Ints, layout: Layout, profile: bool
) -> Ints:
    """The first row of each row's tract. `steps` (2, rows) is changed so that a tract's rows meet exactly.

    A segment goes on from one that ends near its start, on the other haplotype of one individual. The
    rows of a `profile` go on from those that they touch on the same haplotypes.
    """
    (start, last), rows = steps, np.arange(len(first))
    earlier = rows.copy()
    if profile:
        order = np.lexsort((start, second, first))
        a, b = order[:-1], order[1:]
        goes_on = (first[a] == first[b]) & (second[a] == second[b]) & (last[a] + 1 == start[b])
        goes_on &= layout.run[last[a]] == layout.run[start[b]]
        earlier[b[goes_on]] = a[goes_on]
    else:
        one, other = np.minimum(first, partner[first]), np.minimum(second, partner[second])
        likely = rows[score >= _LEAST_SCORE]
        order, is_free = likely[np.lexsort((start[likely], other[likely], one[likely]))], rows >= 0
        for back in range(1, _LOOK_BACK + 1):
            a, b = order[:-back], order[back:]
            goes_on = (one[a] == one[b]) & (other[a] == other[b]) & is_free[a] & (earlier[b] == b)
            a, b = a[goes_on], b[goes_on]
            goes_on = (first[a] == first[b]) != (second[a] == second[b])
            goes_on &= layout.run[last[a]] == layout.run[start[b]]
            goes_on &= layout.morgans[0, start[b]] - layout.morgans[1, last[a]] <= _FURTHEST
            goes_on &= 2 * (last[a] - start[b]) < np.minimum(last[a] - start[a], last[b] - start[b])
            earlier[b[goes_on]], is_free[a[goes_on]] = a[goes_on], False
        later = rows[earlier != rows]
        start[later] = (start[later] + last[earlier[later]]) // 2 + 1
        last[earlier[later]] = start[later] - 1
    while not np.array_equal(earlier[earlier], earlier):
        earlier = earlier[earlier]
    return earlier
