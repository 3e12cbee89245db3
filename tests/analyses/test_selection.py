import numpy as np
import pandas as pd
import pytest

import coalhmm
from coalhmm import InputError
from coalhmm.bench import Scenario, simulate
from coalhmm.bench.files import write_vcf
from coalhmm.data.mask import Mask
from simulations import sweeps
from simulations.neutral_genomes import neutral_genome

ONE_THREAD = coalhmm.Execution(threads=1)
RATES = {"recombination_rate": 1e-8, "mutation_rate": 2e-8, "population_size": 2000}


def scan(cohort, data="array", max_time=150, **options):
    return coalhmm.scan_selection(cohort, data=data, max_time=max_time, execution=ONE_THREAD, **options)


@pytest.fixture(scope="module")
def variants():
    frequency = sweeps.trajectory(sweeps.europeans(), 0.1)
    return sweeps.chromosome([1], haplotypes=100, length=8_000_000, frequency=frequency).haplotypes


@pytest.fixture(scope="module")
def swept(variants):
    rates = {"recombination_rate": sweeps.RECOMBINATION_RATE, "demography": sweeps.europeans()}
    return coalhmm.load(sweeps.on_array(variants, [1]), **rates)


@pytest.fixture(scope="module")
def small():
    rates = {name: RATES[name] for name in ("recombination_rate", "mutation_rate")}
    return simulate(Scenario(demography=2000, haplotypes=24, length=12e6, **rates), 2)


def test_drc_is_the_mean_over_pairs_and_sites_of_the_posterior(swept):
    options = {"pairs": 40, "times": [20, 60, 150, 500, 2000, 8000, 30_000]}
    windows = scan(swept, max_time=(150, 20), **options).windows
    below = coalhmm.decode_asmc(swept, data="array", output="below", thresholds=(20, 150), **options).below
    number = np.floor(below.position.values * sweeps.RECOMBINATION_RATE / 0.0005)
    for column, (_, own) in enumerate(windows.groupby("max_time")):
        sites = pd.DataFrame({"drc": below.values[..., column].mean(axis=0), "at": below.position.values})
        plain = sites.groupby(number).agg(drc=("drc", "mean"), low=("at", "min"), high=("at", "max"))
        np.testing.assert_allclose(own.drc, plain.drc, rtol=1e-4)
        np.testing.assert_allclose(own.cm, plain.index * 0.05)
        assert (own.start.values <= plain.low.values).all()
        assert (own.end.values > plain.high.values).all()
        np.testing.assert_allclose(own.start[1:] * sweeps.RECOMBINATION_RATE * 100, own.cm[1:], atol=2e-6)


def test_a_sweep_is_the_only_locus_and_is_recent(swept):
    found = scan(swept)
    (locus,) = found.loci.itertuples()
    assert locus.start < 4e6 < locus.end
    assert abs(locus.top_position - 4e6) < 400_000  # DRC is nearly level for 0.5 cM on each side
    assert locus.p < 1e-20
    at_top = found.enrichment[found.windows.drc.argmax()]
    assert at_top[(at_top.interval_end > 50) & (at_top.interval_end <= 150)].min() > 10
    assert at_top[at_top.interval_start > 5000].max() < 1.5


def test_sequence_finds_the_sweep_too(variants):
    rates = {"recombination_rate": sweeps.RECOMBINATION_RATE, "mutation_rate": sweeps.MUTATION_RATE}
    found = scan(coalhmm.load(variants, demography=sweeps.europeans(), **rates), "sequence", pairs=2000)
    (locus,) = found.loci.itertuples()
    assert abs(locus.top_position - 4e6) < 400_000
    assert locus.p < 1e-15


@pytest.mark.parametrize("data", ["array", "sequence"])
def test_drc_follows_the_true_share_of_recent_pairs_unless_a_rate_is_doubled(small, data):
    source = small.haplotypes if data == "sequence" else sweeps.on_array(small.haplotypes, [1])
    windows = scan(coalhmm.load(source, **RATES), data).windows
    truth = (small.true_tmrca(*small.pairs(), small.positions) < 150).mean(axis=0)
    truth = pd.Series(truth).groupby(small.positions // 50_000 * 50_000).mean()[windows.start]
    assert windows.drc.mean() / truth.mean() == pytest.approx(1, abs=0.12)
    assert np.corrcoef(windows.drc, truth)[0, 1] > 0.58
    rate = "mutation_rate" if data == "sequence" else "recombination_rate"
    misled = scan(coalhmm.load(source, **RATES | {rate: 2 * RATES[rate]}), data).windows
    assert misled.drc.mean() / truth.mean() != pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("gap", ["no records", "masked", "missing calls", "in memory"])
def test_a_gap_is_no_sweep(small, gap, tmp_path):
    data, hole = small.haplotypes, Mask.of([5e6], [7e6])
    inside, options = hole.contains(data.positions), {}
    matrix = data.matrix()
    matrix[inside] = -1
    if gap == "missing calls":
        source = coalhmm.Haplotypes.from_matrix(matrix, data.positions)
    elif gap == "in memory":
        source = coalhmm.Haplotypes.from_matrix(matrix[~inside], data.positions[~inside])
    else:
        write_vcf(data.take_sites(~inside), source := tmp_path / "gap.vcf.gz")
        options = {"exclude_mask": hole, "find_gaps": False} if gap == "masked" else {}
    found, whole = scan(coalhmm.load(source, **RATES, **options), "sequence"), scan(small.cohort, "sequence")
    assert found.loci.empty
    assert not found.windows.start.between(5.05e6, 6.95e6).any()
    assert found.windows.drc.max() < 1.2 * whole.windows.drc.max()


def test_a_short_region_has_drc_but_no_p(small, caplog):
    cohort = coalhmm.load(small.haplotypes, region="1:1-2000000", **RATES)
    found = scan(cohort, "sequence")
    assert found.windows.p.isna().all()
    assert (found.windows.drc > 0).all()
    assert found.loci.empty
    assert "too few to give their own null" in caplog.text


def test_the_null_comes_from_the_neutral_bed(swept, tmp_path):
    (bed := tmp_path / "neutral.bed").write_text("chr1\t0\t2000000\nchr1\t6000000\t8000000\n")
    windows = scan(swept, neutral=bed, null="gamma").windows
    assert not windows.in_null[windows.start.between(2e6, 5.95e6)].any()
    assert windows.in_null.sum() > 100
    bed.write_text("1\t0\t1000000\n")
    with pytest.raises(InputError, match=r"cover 3\d of 2\d\d windows"):
        scan(swept, neutral=bed)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_time": 0}, "above zero"),
        ({"max_time": ()}, "1 to 50 times"),
        ({"max_time": 1e6}, "not years"),
        ({"window_cm": float("nan")}, "window-cm"),
        ({"null": "beta"}, "one of lognormal"),
        ({"alpha": 5}, "alpha"),
    ],
)
def test_bad_options_are_refused(swept, options, message):
    with pytest.raises(InputError, match=message):
        scan(swept, **options)


def test_lactase_stands_out_in_the_north_of_europe(shared_data):
    people = pd.read_csv(shared_data / "lct/1kg_phase3.panel", sep="\t", usecols=["sample", "pop"])
    vcf, drc = shared_data / "lct/DERIVED_1kg_2504_LCT.vcf.gz", {}
    rates = {"recombination_rate": 3e-9, "mutation_rate": 1.65e-8, "demography": sweeps.europeans()}
    for name in ("CEU", "GBR", "TSI", "YRI"):
        cohort = coalhmm.load(vcf, samples=list(people["sample"][people["pop"] == name]), **rates)
        drc[name] = scan(cohort, "sequence", pairs=2000).windows.query("start <= 136608646 < end").drc.item()
    assert min(drc["CEU"], drc["GBR"]) > 5 * max(drc["TSI"], drc["YRI"])


@pytest.mark.verify
@pytest.mark.parametrize("population", ["growing", "bottlenecked"])
@pytest.mark.parametrize(
    ("data", "pairs", "seeds"), [("array", "all", (1, 2, 3, 4)), ("sequence", 3000, (4, 5, 6))]
)
def test_p_values_are_calibrated(population, data, pairs, seeds):
    genomes = (neutral_genome(population, seed, 60, data=data) for seed in seeds)
    p = np.concatenate([scan(genome, data, pairs=pairs).windows.p for genome in genomes])
    for level in (0.01, 0.001):
        assert 0.5 < np.mean(p < level) / level < 2
