"""XSMC behind the runner's interface."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from coalhmm.data.arrays import Array, Floats, Ints
from coalhmm.data.cohort import Contig
from coalhmm.data.decoder import Field
from coalhmm.data.history import SizeHistory
from coalhmm.data.outputs import XSMC_FIELDS, Request
from coalhmm.data.windows import window_of
from coalhmm.xsmc import forward, heights
from coalhmm.xsmc.map_path import map_path
from coalhmm.xsmc.nodes import Quadrature, quadrature, youngest_cell
from coalhmm.xsmc.observations import Observations, Track
from coalhmm.xsmc.posterior import Query, new_summaries, summarise, without_errors
from coalhmm.xsmc.prior import Density, GammaMixture
from coalhmm.xsmc.sampler import sample_paths
from coalhmm.xsmc.segments import Segments

_QUANTILE_REFINE = 1.5  # quantiles interpolate between nodes, which has half the order of integrating
_OF_WHOLE_CONTIGS = {"map", "viterbi", "loglik"}
_SEGMENTS = {
    "segment_pair": Field(("segment",), dtype="int64"),
    "segment_contig": Field(("segment",), dtype="int32"),
    "segment_start": Field(("segment",), "bases", "float64"),
    "segment_end": Field(("segment",), "bases", "float64"),
    "segment_generations": Field(("segment",), "generations"),
    "segment_haplotype": Field(("segment",), "index of haplotype", "int32"),
    "segment_path": Field(("segment",), dtype="int32"),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class XsmcModel:
    """See `decode_xsmc`, which checks these. With a `panel`, a pair stands for its first haplotype.

    Attributes:
        bonus: What each breakpoint of the MAP path gains, in log probability.
        false_time: The generations of divergence that would give as many mismatches as errors do.
        starts: Of the intervals of `posterior` and `sums`, in generations.
    """

    prior: SizeHistory | GammaMixture
    window: float
    request: Request
    false_time: float = 0.0
    starts: Floats = field(default_factory=lambda: np.zeros(0))
    panel: Ints | None = None
    paths: int = 0
    bonus: float = 0.0
    refine: float = 1.0
    seed: int = 1
    coordinates: Mapping[str, tuple[str, Array]] = field(default_factory=dict)
    parameters: Mapping[str, Any] = field(default_factory=dict)
    batch: int = 1

    @property
    def wants_map(self) -> bool:
        return self.request.wants("map", "viterbi")

    @property
    def fields(self) -> Mapping[str, Field]:
        return self.request.fields | (_SEGMENTS if self.paths or self.wants_map else {})

    @property
    def haplotypes(self) -> int:
        return 1 if self.panel is None else len(self.panel)

    @cached_property
    def density(self) -> Density:
        return Density.of(self.prior, self.haplotypes)

    def prepare(self, contigs: Sequence[Contig], positions: Sequence[Array]) -> "XsmcDecoder":
        return XsmcDecoder(
            self, [_ContigDecoder(self, *each) for each in zip(contigs, positions, strict=True)]
        )


class _ContigDecoder:
    def __init__(self, model: XsmcModel, contig: Contig, positions: Array) -> None:
        self.model, self.positions = model, positions
        self.track = Track.of(contig, model.window, model.density.unit)
        self.false_time = model.false_time / model.density.unit
        self.cuts = np.append(model.request.thresholds, model.starts[1:]) / model.density.unit

    def _quadrature(self, cuts: Floats, refine: float = 1.0) -> Quadrature:
        model = self.model
        return quadrature(
            model.density,
            model.haplotypes,
            self.track.theta,
            self.track.rho,
            cuts,
            refine * model.refine,
            self.false_time,
        )

    @cached_property
    def plain_rule(self) -> Quadrature:
        """The likelihood uses this, so that it does not depend on what else is asked for."""
        return self._quadrature(np.zeros(0))

    @cached_property
    def cut_rule(self) -> Quadrature:
        if self.model.request.quantiles or "median" in self.model.request.names:
            return self._quadrature(self.cuts, _QUANTILE_REFINE)
        return self._quadrature(self.cuts) if len(self.cuts) else self.plain_rule

    @cached_property
    def path_rule(self) -> tuple[Quadrature, heights.Proposal]:
        density = self.model.density
        youngest = youngest_cell(self.track.theta, self.track.rho, density)
        rule = self._quadrature(heights.narrow_cuts(density, youngest))
        return rule, heights.proposal(density, rule)

    @cached_property
    def query(self) -> tuple[Query, Ints]:
        """And the row of its answer for each position."""
        model, edges = self.model, self.cut_rule.edges
        windows, rows = np.unique(window_of(self.track.edges, self.positions), return_inverse=True)
        cells = np.abs(edges - np.minimum(self.cuts, edges[-1])[:, None]).argmin(axis=1)
        thresholds, ends = np.split(cells, [len(model.request.thresholds)])
        ends = np.append(ends, len(edges) - 1)[: len(model.starts)]
        levels = np.array([*model.request.quantiles, *[0.5] * ("median" in model.request.names)], np.float64)
        return Query(windows, model.density.unit, levels, thresholds, ends), rows

    def _marginals(self, seen: Observations, saved: forward.Checkpoints) -> dict[str, Array]:
        (query, rows), rule, output = self.query, self.cut_rule, self.model.request.names
        out = new_summaries(query, seen.haplotypes if "neighbours" in output else 0)
        summarise(seen, rule.nodes, rule.cells, saved, query, out)
        found = out._asdict() | {"posterior": out.intervals, "sums": out.intervals}
        if "median" in output:
            found |= {"median": out.quantiles[:, -1], "quantiles": out.quantiles[:, :-1]}
        return {name: found[name][rows] for name in output if name not in _OF_WHOLE_CONTIGS}

    def _generator(self, first: int, second: int) -> np.random.Generator:
        """Seeded by names, so that a pair keeps its paths whatever else is in the job."""
        data = self.track.contig.haplotypes
        names = [str(data.contig), *data.samples.haplotype_names[[first, second]].tolist()]
        digest = hashlib.sha256(repr(names).encode()).digest()
        return np.random.Generator(np.random.SFC64([self.model.seed, int.from_bytes(digest)]))

    def decode(self, first: int, second: int) -> tuple[dict[str, Any], list[Segments]]:
        model, track = self.model, self.track
        seen = track.observe(first, np.array([second]) if model.panel is None else model.panel)
        values: dict[str, Any] = {}
        paths = []

        def run_forward(rule: Quadrature) -> forward.Checkpoints:
            saved = forward.new_checkpoints(seen, rule.nodes)
            values["loglik"] = (
                forward.run_forward(seen, rule.nodes, saved) - self.false_time * seen.theta.sum()
            )
            return saved

        if model.wants_map:
            believed = without_errors(seen, self.plain_rule, self.false_time) if self.false_time else seen
            paths.append(map_path(believed, model.density, track.edges, model.bonus)[0])
            values["map"] = values["viterbi"] = paths[0].generations[
                window_of(np.append(paths[0].start, np.inf), self.positions)
            ]
        if len(self.positions) and any(name not in _OF_WHOLE_CONTIGS for name in model.request.names):
            values |= self._marginals(seen, run_forward(self.cut_rule))
        if "loglik" in model.request.names and (
            "loglik" not in values or self.cut_rule is not self.plain_rule
        ):
            run_forward(self.plain_rule)
        if model.paths:
            (rule, proposal), rng = self.path_rule, self._generator(first, second)
            paths.append(
                sample_paths(
                    seen, rule.nodes, proposal, track.edges, track.unit, model.paths, rng, self.false_time
                )
            )
        return values, paths


@dataclass(frozen=True, eq=False)
class XsmcDecoder:
    model: XsmcModel
    contigs: Sequence[_ContigDecoder]

    def decode(self, first: Ints, second: Ints) -> Mapping[str, Array]:
        model, ends = self.model, np.cumsum([0, *(len(contig.positions) for contig in self.contigs)])
        sizes = {"pair": len(first), "position": ends[-1], "segment": 0, "haplotype": model.haplotypes}
        sizes |= {"interval": len(model.starts), **model.request.sizes()}
        out = {
            name: np.zeros([sizes[dim] for dim in kind.dims], kind.dtype)
            for name, kind in model.fields.items()
        }
        rows = defaultdict(list)
        for pair in range(len(first)):
            for index, contig in enumerate(self.contigs):
                values, paths = contig.decode(int(first[pair]), int(second[pair]))
                span = slice(ends[index], ends[index + 1])
                for name in values.keys() & out.keys():
                    if XSMC_FIELDS[name].kind == "track":
                        out[name][pair, span] = values[name]
                    else:
                        out[name][pair if name == "loglik" else span] += values[name]
                for segments in paths:
                    count = len(segments.path)
                    owners = {"pair": np.full(count, pair), "contig": np.full(count, index, np.int32)}
                    for name, column in (segments._asdict() | owners).items():
                        rows[f"segment_{name}"].append(column)
        return out | {
            name: parts[0] if len(parts) == 1 else np.concatenate(parts) for name, parts in rows.items()
        }
