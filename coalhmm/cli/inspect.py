"""`coalhmm inspect`."""

import dataclasses
import json
import shlex
from collections.abc import Iterator
from itertools import pairwise
from statistics import fmean
from typing import TYPE_CHECKING, Any

import click

from coalhmm.cli.inputs import cohort_options
from coalhmm.errors import listing

if TYPE_CHECKING:
    from coalhmm.analyses.inspection import Inspection
    from coalhmm.data.cohort import Cohort

_MOST_VALUES = 2e8  # in the result of the suggested command


@click.command("inspect")
@cohort_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with the values of every sample.")
def command(open_cohort: Any, as_json: bool) -> None:
    """Describe an input, and suggest the command to run on it."""
    from coalhmm.analyses.inspection import inspect
    from coalhmm.prepare.entry import read_cohort

    cohort = read_cohort(open_cohort())
    found = inspect(cohort)
    suggestion, advice = _suggestion(found, cohort)
    if as_json:
        extra = {"records": cohort.parameters["records"], "command": suggestion, "advice": advice}
        click.echo(json.dumps(dataclasses.asdict(found) | extra, indent=2))
        return
    for name, text in _report(found):
        click.echo(f"{name:<16}{text}")
    click.echo("\n".join(["", "Suggested command:", f"  {suggestion}", *advice]))


def _range(values: dict[str, float], form: str) -> str:
    if len(set(values.values())) < 2:
        return format(next(iter(values.values())), form) if values else "none: no diploid sample"
    low, high = min(values, key=values.__getitem__), max(values, key=values.__getitem__)
    mean = fmean(values.values())
    return f"{mean:{form}}, from {values[low]:{form}} ({low}) to {values[high]:{form}} ({high})"


def _report(found: "Inspection") -> Iterator[tuple[str, str]]:
    from coalhmm.analyses.inspection import FREQUENCY_EDGES

    count, haplotypes = len(found.ploidy), sum(found.ploidy.values())
    unphased = listing((f"{name} at {where}" for name, where in found.unphased.items()), 2)
    bins = zip(pairwise(FREQUENCY_EDGES), found.spectrum, strict=True)
    gaps: dict[str, Any] = found.gaps
    yield "Samples", f"{count:,} ({listing(found.ploidy, 3)})"
    yield (
        "Ploidy",
        f"{haplotypes - count:,} diploid, {2 * count - haplotypes:,} haploid: {haplotypes:,} haplotypes",
    )
    yield "Phase", f"{len(found.unphased):,} unphased ({unphased})" if unphased else "all phased"
    yield "Contigs", f"{len(found.contigs):,} ({listing(found.contigs)}), spanning {found.span:,.0f} bases"
    yield "Callable", f"{found.called_bases:,.0f} bases, {found.called_bases / found.span:.1%} of the span"
    yield (
        "Gaps",
        f"{gaps['count']:,}, {gaps['bases']:,} bases ({listing(gaps['longest'][:3])})"
        if gaps["count"]
        else "none",
    )
    yield "Sites", f"{found.sites:,} SNPs, {found.segregating_sites:,} segregating"
    yield "Density", f"{1e6 * found.sites / found.called_bases:,.0f} sites per Mb called"
    yield "MAF spectrum", ", ".join(f"{low:g}-{high:g}: {share:.0%}" for (low, high), share in bins if share)
    yield "Diversity", f"{found.diversity:.3g} per base"
    yield "Heterozygosity", _range(found.heterozygosity, ".3g")
    yield "Missingness", _range(found.missingness, ".2%")
    mapped = found.mapped_share
    yield (
        "Map coverage",
        "no map" if mapped is None else f"{mapped:.1%} of sites; {found.centimorgans:.4g} cM",
    )
    yield (
        "Data",
        f"not sequence: {found.evidence}" if found.evidence else found.data or "too few sites to tell",
    )


def _given_again() -> list[str]:
    """The inputs and the reading options of this call."""
    context, words = click.get_current_context(), []
    for parameter in context.command.params:
        name = str(parameter.name)
        if name == "as_json" or context.get_parameter_source(name) is click.core.ParameterSource.DEFAULT:
            continue
        given = context.params[name]
        for value in given if isinstance(given, tuple) else [given]:
            if isinstance(value, bool):
                words.append((parameter.opts if value else parameter.secondary_opts)[0])
            else:
                words += (
                    [parameter.opts[0], str(value)] if isinstance(parameter, click.Option) else [str(value)]
                )
    return words


def _suggestion(found: "Inspection", cohort: "Cohort") -> tuple[str, list[str]]:
    contig, advice = cohort.contigs[0], []
    data = "sequence" if cohort.guidance.assume_sequence else found.data or "sequence"
    words = ["coalhmm", "asmc", *_given_again(), "-o", "out.zarr", "--data", data]
    blanks = []
    if contig.mutation is None:
        blanks += ["--mutation-rate", "RATE"]
    if contig.recombination is None:
        blanks += ["--map", "MAP"]
    if blanks:
        advice.append("For a species in stdpopsim, --species ID (such as HomSap) gives both rates.")
    if data == "array" and cohort.prior is None:
        blanks += ["--demography", "HISTORY"]
    haplotypes = sum(found.ploidy.values())
    if found.unphased and len(found.ploidy) > 1:
        words += ["--pairs", "within"]
        advice.append("Pairs across individuals need phase, so only those within each are suggested.")
    elif haplotypes * (haplotypes - 1) / 2 * found.sites > _MOST_VALUES:
        words += ["--pairs", str(max(1, min(1000, int(_MOST_VALUES / found.sites))))]
        advice.append("That decodes random pairs; for all of them, --output sums keeps the result small.")
    if found.sites >= 1000 and any(own < 0.02 * found.diversity for own in found.heterozygosity.values()):
        advice.append(
            "Some samples are almost homozygous. For inbred lines or diploid-coded haploids, add --inbred."
        )
    if data == "sequence" and not cohort.guidance.has_keep_mask and contig.haplotypes.origin:
        advice.append("If the file lists variants only, add the --keep-mask of the bases that were called.")
    if blanks:
        advice.insert(0, f"Fill in {' and '.join(blanks[1::2])}.")
    return shlex.join(words + blanks), advice
