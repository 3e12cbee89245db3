"""`coalhmm inspect`."""

import json
import shlex
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain, pairwise
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

import click

import coalhmm.plot
from coalhmm.cli import options
from coalhmm.cli.delivery import delivering
from coalhmm.cli.inputs import cohort_options
from coalhmm.errors import listing
from coalhmm.run.execution import Execution

if TYPE_CHECKING:
    from coalhmm.analyses.inspection import Inspection
    from coalhmm.data.cohort import Cohort

_SAMPLES_SHOWN = 30
_MOST_VALUES = 2e8  # in the result of the suggested command


@click.command("inspect")
@cohort_options
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with the values of every sample.")
@click.option("--plot", type=options.PATH, metavar="FILE", help="Draw it along the genome: PNG, PDF or SVG.")
@options.force
def command(open_cohort: Any, as_json: bool, plot: Path | None, execution: Execution) -> None:
    """Describe an input and its faults, and suggest the command to run on it."""
    from coalhmm.analyses.inspection import inspect
    from coalhmm.prepare.entry import read_cohort

    with delivering([], execution, plot, kind="files") if plot else nullcontext() as job:
        cohort = read_cohort(open_cohort())
        found = inspect(cohort)
        if job:
            job.publish({}, draw=lambda: coalhmm.plot.plot_inspection(found))
    suggestion, advice = _suggestion(found, cohort)
    if as_json:
        figures = {name: value for name, value in vars(found).items() if name != "tracks"}
        extra = {"records": cohort.parameters["records"], "command": suggestion, "advice": advice}
        click.echo(json.dumps(figures | extra, indent=2))
        return
    for name, text in chain(_report(found), _faults(found)):
        click.echo(f"{name:<16}{text}")
    click.echo("\n".join(["", *_by_sample(found)]))
    if found.refusal:
        click.echo(f"\nThe analyses refuse this input: {found.refusal}.")
    else:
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


def _faults(found: "Inspection") -> Iterator[tuple[str, str]]:
    from coalhmm.prepare.callset import REASONS

    for reason, own in found.left_out.items():
        if reason != "gaps":
            yield "Left out", f"{REASONS[reason]}: {own['bases']:,} bases ({listing(own['longest'][:2])})"
    if found.kept_share < 1:
        yield "Lost SNPs", f"{1 - found.kept_share:.0%} of the real ones, which the analyses allow for"
    if found.genotype_error is not None:
        rates = (
            f"{found.genotype_error:.2%} of alleles miscalled, {found.switch_rate:.2g} phase switches a cM"
        )
        yield "Shared tracts", rates
    if found.duplicates:
        yield "Duplicates", listing(f"{one} = {other}" for one, other in found.duplicates)
    if found.diploid_male_x:
        yield "Diploid male X", f"{listing(found.diploid_male_x)}: make these calls haploid, or leave X out"


def _by_sample(found: "Inspection") -> Iterator[str]:
    """A table of the first samples."""
    columns = {
        "heterozygosity": (found.heterozygosity, ".3g"),
        "missing": (found.missingness, ".1%"),
        "masked": (found.masked, ".1%"),
        "depth": (found.depth, ".1f"),
        "lost hets": (found.lost_heterozygotes, ".0%"),
        "false hets/base": (found.false_heterozygotes, ".2g"),
    }
    names = list(found.ploidy)[:_SAMPLES_SHOWN]
    width = max(map(len, ["sample", *names]))
    yield "  ".join([f"{'sample':<{width}}", *columns])
    for name in names:
        cells = (
            f"{format(own[name], form) if name in own else '-':>{len(title)}}"
            for title, (own, form) in columns.items()
        )
        yield "  ".join([f"{name:<{width}}", *cells])
    if len(found.ploidy) > len(names):
        yield f"--json has all {len(found.ploidy):,} samples."


def _given_again() -> list[str]:
    """The inputs and the reading options of this call."""
    context, words = click.get_current_context(), []
    for parameter in context.command.params:
        name = str(parameter.name)
        if (
            name in ("as_json", "plot", "force", "quiet")
            or context.get_parameter_source(name) is click.core.ParameterSource.DEFAULT
        ):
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
    from coalhmm.prepare.recent import FEWEST_INDIVIDUALS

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
    if data == "array" and cohort.prior is None and len(cohort.samples.owner) < 2 * FEWEST_INDIVIDUALS:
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
    is_told = cohort.guidance.has_keep_mask or contig.haplotypes.records is None
    if data == "sequence" and not is_told and len(found.ploidy) < 3:
        advice.append("So few samples cannot show short gaps. If you have a mask, give it as --keep-mask.")
    if blanks:
        advice.insert(0, f"Fill in {' and '.join(blanks[1::2])}.")
    return shlex.join(words + blanks), advice
