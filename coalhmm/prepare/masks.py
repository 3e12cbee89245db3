"""The bases that are left by the user's masks and region."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from coalhmm.data.haplotypes import Haplotypes
from coalhmm.data.mask import Mask
from coalhmm.io.contigs import Region
from coalhmm.io.masks import Bed, SampleMasks, read_sample_masks


@dataclass(frozen=True, kw_only=True)
class Masks:
    """All that the user said about which bases to use."""

    region: Region | None
    keep: Bed | None
    exclude: Bed | None
    sample_keep: SampleMasks | None
    sample_exclude: SampleMasks | None
    _read: dict[tuple[str, ...], list[dict[int, Bed]]] = field(default_factory=dict)

    def by_sample(self, names: tuple[str, ...]) -> list[dict[int, Bed]]:
        """The keep-masks and the exclude-masks."""
        if names not in self._read:
            self._read[names] = [
                read_sample_masks(own, names) for own in (self.sample_keep, self.sample_exclude)
            ]
        return self._read[names]

    def wanted(self, data: Haplotypes) -> Mask | None:
        """The keep-mask within the region; None if there is neither."""
        mask = (self.keep.on(data) or Mask.of([], [])) if self.keep else None
        if self.region is None:
            return mask
        stretch = Mask.of(self.region.start, self.region.end)
        return stretch if mask is None else mask & stretch

    def apply(self, contigs: Sequence[Haplotypes]) -> list[Haplotypes]:
        """Cut each contig down to what is wanted. One that keeps no called base is left out."""
        keeps, excludes = self.by_sample(contigs[0].samples.names)
        for keep, beds in ((True, [self.keep, *keeps.values()]), (False, [self.exclude, *excludes.values()])):
            for bed in filter(None, beds):
                bed.check(contigs, keep=keep)
        kept = []
        for data in contigs:
            called, wanted = data.called, self.wanted(data)
            if wanted is not None:
                called &= wanted
            if not called.starts.size:
                continue
            if wanted is not None:
                data = replace(data, start=float(called.starts[0]), end=float(called.ends[-1]))
            if self.exclude and (excluded := self.exclude.on(data)):
                called -= excluded
            hidden = [(i, ~(bed.on(data) or Mask.of([], []))) for i, bed in keeps.items()]
            hidden += [(i, mask) for i, bed in excludes.items() if (mask := bed.on(data))]
            if called is not data.called or hidden:
                data = restricted(data, called, hidden)
            if called.starts.size:
                kept.append(data)
        return kept


def restricted(data: Haplotypes, called: Mask, hidden: list[tuple[int, Mask]]) -> Haplotypes:
    uncalled = dict(data.uncalled)
    for individual, mask in hidden:
        uncalled[individual] = mask | uncalled[individual] if individual in uncalled else mask
    uncalled = {i: own for i, mask in uncalled.items() if (own := mask & called).starts.size}
    return replace(data.within(called), uncalled=uncalled)
