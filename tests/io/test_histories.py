import demes
import msprime
import numpy as np
import pytest

from coalhmm import InputError, SizeHistory, load, size_history
from coalhmm.io.history_files import write_demo
from tests.io.making import record, write, write_vcf

# Each is 5,000 diploids until generation 1,000, then 20,000; the mutation rate is 1e-8.
FILES = {
    "a.demo": ("0\t10000\n1000\t40000\n", {}),
    "years.demo": ("0 10000\n25000 40000\n", {"time_units": "years", "generation_time": 25}),
    "ne.tsv": ("generation\tne\tlower\tupper\n10\t5000\t1\t9\n1000\t20000\t1\t9\n", {}),
    "a.psmc": (
        "RD\t0\nTR\t9\t1\nRS\t0\t0\t1\n//\nRD\t1\nTR\t0.04\t1\nRS\t0\t0\t0.5\nRS\t1\t0.05\t2\n//\n",
        {},
    ),
    "a.final.txt": (
        "time_index\tleft_time_boundary\tright_time_boundary\tlambda\n0\t-0\t1e-5\t10000\n1\t1e-5\tinf\t2500\n",
        {},
    ),
    "smcpp.csv": (
        "label,x,y,plot_type,plot_num\nP,0.0,5000,path,0\nP,30000,20000,path,0\nP,7,1,scatter,0\n",
        {"time_units": "years", "generation_time": 30},
    ),
    "a.coal": ("P \n0 1000 5e+07 \n0 0 1e-4 2.5e-5 nan \n", {}),
    "a.yaml": (
        "time_units: years\ngeneration_time: 2\ndemes:\n- name: P\n  epochs:\n"
        "  - {end_time: 2000, start_size: 20000}\n  - {start_size: 5000}\n",
        {},
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_every_file_gives_diploid_sizes_and_generations(tmp_path, name):
    text, options = FILES[name]
    history = size_history(write(tmp_path / name, text), mutation_rate=1e-8, **options)
    np.testing.assert_allclose([history.times, history.sizes], [[0, 1000], [5000, 20_000]], rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.psmc", FILES["a.psmc"][0], "--mutation-rate"),
        ("a.psmc", FILES["a.psmc"][0][:-3], "incomplete"),
        ("a.txt", FILES["a.final.txt"][0], "--mutation-rate"),
        ("a.csv", FILES["smcpp.csv"][0], "--time-units"),
        ("a.txt", FILES["a.demo"][0], "does not give its units"),
        ("a.demo", "0 100\n50 -1\n", "line 2: a population size must be above zero"),
        ("a.demo", "0 100\n50 1\n20 1\n", "line 3: times must"),
        ("a.yaml", "demes: [", "not a valid demes model"),
    ],
)
def test_missing_units_are_asked_for_and_faults_named(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        size_history(write(tmp_path / name, text))


def test_demo_round_trip(tmp_path):
    history = SizeHistory([0, 100 / 3], [1e4 / 7, 5e3])
    write_demo(history, tmp_path / "a.demo")
    again = size_history(tmp_path / "a.demo")
    np.testing.assert_array_equal([again.times, again.sizes], [history.times, history.sizes])


def split():
    model = msprime.Demography()
    for name, size in (("A", 1000), ("B", 4000), ("old", 10_000)):
        model.add_population(name=name, initial_size=size)
    model.add_population_split(500, derived=["A", "B"], ancestral="old")
    return model


def test_mean_times_match_theory_for_islands_and_growth():
    islands = msprime.Demography.island_model([1000, 1000], 1e-4)
    assert size_history(islands, "pop_0").mean_time == pytest.approx(4000, rel=2e-3)
    assert size_history(islands, ["pop_0", "pop_1"]).mean_time == pytest.approx(4000 + 1 / 2e-4, rel=2e-3)
    builder = demes.Builder()
    builder.add_deme("P", epochs=[{"start_size": 1000, "end_time": 500}, {"end_size": 1e5}])
    growth = np.log(100) / 500
    hazard = np.expm1(growth * 500) / (2e5 * growth)
    assert size_history(builder.resolve()).hazard(500) == pytest.approx(hazard, rel=0.02)


def test_a_catalogue_model_gives_the_coalescence_rate_not_the_census_size():
    history = size_history("OutOfAfrica_3G09:ceu")
    assert history.survival(5000) == pytest.approx(0.564, abs=0.003)
    assert history.size_at(5000) == pytest.approx(7400, rel=0.1)


def test_each_pair_gets_the_prior_of_its_populations(tmp_path):
    vcf = write_vcf(tmp_path / "a.vcf", [record(5, "0|1 0|1")], ["b", "a"])
    panel = write(tmp_path / "panel", "sample\tgroup\tpop\t\nother\tx\tZ\na\tx\tA\nb\tx\tB\n")
    trees = msprime.sim_ancestry({"B": 1, "A": 1}, demography=split(), sequence_length=1e4, random_seed=2)
    trees = msprime.sim_mutations(trees, rate=1e-7, random_seed=2)
    for cohort in (load(vcf, demography=split(), populations=panel), load(trees, demography=split())):
        chosen = cohort.prior.history_of(np.array([0, 2, 0]), np.array([1, 3, 3]))
        survival = [cohort.prior.histories[i].survival(500) for i in chosen]
        np.testing.assert_allclose(survival, np.exp([-500 / 8000, -500 / 2000, 0]), rtol=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"demography": split()}, "populations A, B. Add :POPULATION"),
        ({"demography": split(), "populations": {"s0": "old"}}, "no present-day population 'old'"),
        ({"demography": split(), "populations": {"x": "A"}}, "No population is given for sample s0"),
        ({"population_size": 1e4, "populations": {"s0": "A"}}, "several populations"),
        ({"population_size": 1e4, "demography": "auto"}, "not both"),
        ({"population_size": 0}, "above zero"),
        ({"demography": "Nonsense"}, "not a file, a stdpopsim model"),
        ({"demography": "absent.demo"}, "Cannot read absent.demo"),
        ({"generation_time": 25}, "go together"),
        ({"bin_size": 10}, "psmcfa"),
    ],
)
def test_no_prior_option_is_ignored(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        load(write_vcf(tmp_path / "a.vcf", [record(5, "0|1")]), **options)


def test_isolated_populations_have_no_joint_history():
    with pytest.raises(InputError, match="never coalesce"):
        size_history(msprime.Demography.isolated_model([100, 100]), ["pop_0", "pop_1"])


def test_of_several_psmc_runs_the_first_is_the_estimate(tmp_path):
    main = FILES["a.psmc"][0]
    bootstrap = "CC\tagain\n" + main.replace("0.04", "0.07")
    history = size_history(write(tmp_path / "a.psmc", main + 2 * bootstrap + "RD\t0\n"), mutation_rate=1e-8)
    np.testing.assert_allclose(history.sizes, [5000, 20_000])
    with pytest.raises(InputError, match="incomplete"):
        size_history(write(tmp_path / "a.psmc", main[:-3] + bootstrap), mutation_rate=1e-8)


def smcpp_plot(path, *curves):
    """Each curve is a name, a constant size, the end of its grid and perhaps the time of a split."""
    rows = ["label,x,y,plot_type,plot_num"]
    for number, (name, size, end, *cut) in enumerate(curves):
        times = np.append(0, np.geomspace(50, end, 30))
        times = np.append(times[times < cut[0]], cut) if cut else times
        rows += [f"{name},{time},{size},path,{number}" for time in times]
    return write(path, "\n".join(rows))


@pytest.mark.parametrize("cut", [70, 2000, 15_000])
def test_a_population_of_an_smcpp_split_goes_on_in_the_first(tmp_path, cut):
    first = ("A", 20_000, 1e5)
    path = smcpp_plot(tmp_path / "a.csv", first, ("B", 2000, 1e5, cut), first, ("C", 500, 1e5, 900))

    def mean_time(*names):
        return size_history(path, names, time_units="generations").mean_time

    assert mean_time("A") == pytest.approx(40_000)
    assert mean_time("B") == pytest.approx(4000 + 36_000 * np.exp(-cut / 4000))
    assert mean_time("C") == pytest.approx(1000 + 39_000 * np.exp(-0.9))
    assert mean_time("B", "A") == pytest.approx(cut + 40_000)


def test_separate_smcpp_models_stay_separate(tmp_path):
    path = smcpp_plot(tmp_path / "a.csv", ("A", 20_000, 1e5), ("B", 2000, 1e4), ("A", 19_000, 1e5))
    assert size_history(path, "B", time_units="generations").mean_time == pytest.approx(4000)
    with pytest.raises(InputError, match="2 curves for A"):
        size_history(path, "A", time_units="generations")


def one_deme(*epochs):
    builder = demes.Builder()
    builder.add_deme("P", epochs=list(epochs))
    return builder.resolve()


@pytest.mark.parametrize(("old", "now"), [(1000, 5000), (20_000, 300), (700, 700)])
def test_linear_growth_gives_its_integral(old, now):
    line = {"start_size": old, "end_size": now, "size_function": "linear"}
    history = size_history(one_deme({"start_size": old, "end_time": 800}, line))
    times = np.linspace(0, 800, 80_001)
    rates = 0.5 / np.interp(times, [0, 800], [now, old])
    for stop in (10_000, 40_000, 80_000):
        exact = np.trapezoid(rates[:stop], times[:stop])
        assert history.hazard(times[stop]) == pytest.approx(exact, rel=0.01)  # time advances in steps of 1%
    assert history.size_at(5000) == pytest.approx(old, rel=1e-4)


def test_a_population_may_grow_back_to_its_size_before_a_crash():
    graph = one_deme({"start_size": 1000, "end_time": 100}, {"start_size": 100, "end_size": 1000})
    assert size_history(graph).size_at(500) == pytest.approx(1000, rel=1e-4)


@pytest.mark.parametrize(
    ("mating", "size", "share"),
    [
        ({"selfing_rate": 0.9}, 550, 2 / 11),
        ({"cloning_rate": 0.75}, 1000, 0.25),
        ({"selfing_rate": 0.5, "cloning_rate": 0.5}, 750, 1 / 3),
    ],
)
def test_selfing_and_cloning_change_the_size_and_the_effective_map(tmp_path, mating, size, share):
    vcf = write_vcf(tmp_path / "a.vcf", [record(5, "0|1")])
    always = one_deme({"start_size": 1000, **mating})
    lately = one_deme({"start_size": 1000, "end_time": 400}, mating)
    recent, older = 2 * size * -np.expm1(-200 / size), 2000 * np.exp(-200 / size)  # parts of the mean time
    for graph, expected in ((always, share), (lately, (share * recent + older) / (recent + older))):
        demes.dump(graph, tmp_path / "a.yaml")
        cohort = load(vcf, demography=tmp_path / "a.yaml", recombination_rate=1e-8, mutation_rate=1e-8)
        assert cohort.prior.histories[0].size_at(100) == pytest.approx(size, rel=1e-4)
        assert cohort.contigs[0].genetic_map.mean_rate / 1e-8 == pytest.approx(expected, rel=1e-3)
        assert cohort.contigs[0].mutation.mean_rate == 1e-8


def test_matings_that_one_history_and_map_cannot_describe_are_refused(tmp_path):
    with pytest.raises(InputError, match="cloning_rate of 1"):
        size_history(one_deme({"start_size": 1000, "cloning_rate": 1}))
    builder = demes.Builder()
    builder.add_deme("A", epochs=[{"start_size": 1000}])
    builder.add_deme("B", ancestors=["A"], start_time=1e5, epochs=[{"start_size": 500, "selfing_rate": 0.9}])
    demes.dump(builder.resolve(), path := tmp_path / "a.yaml")
    vcf = write_vcf(tmp_path / "a.vcf", [record(5, "0|1 0|1")])
    with pytest.raises(InputError, match="A, B differ in selfing"):
        load(vcf, demography=path, populations={"s0": "A", "s1": "B"}, recombination_rate=1e-8)
    for name, share in (("A", 1), ("B", 2 / 11)):
        (contig,) = load(vcf, demography=f"{path}:{name}", recombination_rate=1e-8).contigs
        assert contig.genetic_map.mean_rate / 1e-8 == pytest.approx(share, rel=1e-3)


def test_a_catalogue_model_brings_both_of_its_rates(tmp_path):
    vcf = write_vcf(tmp_path / "a.vcf", [record(5, "0|1"), record(5, "0|1", contig="MT")])
    options = {"species": "BosTau", "demography": "HolsteinFriesian_1B16"}
    autosome, mitochondrion = load(vcf, **options).contigs
    assert (autosome.genetic_map.mean_rate, autosome.mutation.mean_rate) == (3.66e-9, 1e-8)
    assert mitochondrion.genetic_map.mean_rate == 0
    assert load(vcf, **options, recombination_rate=2e-8).contigs[0].genetic_map.mean_rate == 2e-8


@pytest.mark.parametrize("size", ["3.400,5", "3 400,5", "3\xa0400,5", "3,400.5"])
def test_grouped_digits_with_a_decimal_mark_are_beyond_doubt(tmp_path, size):
    history = size_history(write(tmp_path / "a.csv", f"generation;ne\n0;900\n150;{size}\n"))
    assert history.sizes.tolist() == [900, 3400.5]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0;20.000\n150,5;12.500\n", "line 2: the point in '20.000' is ambiguous"),
        ("#N/A;900\n150;800\n300;700\n", "line 2: expected a time in column 1, found '#N/A'"),
        ("0;900\n#DIV/0!;800\n300;700\n", "line 3: expected a time in column 1, found '#DIV/0!'"),
    ],
)
def test_a_spreadsheets_doubtful_cells_are_named(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        size_history(write(tmp_path / "a.csv", f"generation;ne\n{rows}"))
