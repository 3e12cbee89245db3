import pytest

from coalhmm import InputError
from coalhmm.io.populations import read_populations

NAMES = ["s1", "s2", "s3", "s4"]


def read(tmp_path, text):
    (tmp_path / "pops.txt").write_bytes(text.encode())
    return read_populations(tmp_path / "pops.txt", NAMES)


@pytest.mark.parametrize(
    ("above", "line"),
    [
        ("", "{name}\t{home}\n"),
        ("", "{home} {name}\n"),
        ("\ufeffSample,Population\r\n", '"{name}","{home}"\r\n'),
        ("Our birds, by site\n\nid;site\n", "{name};{home};\n"),
        ("sample\tsuper_pop\tpop\tgender\n", "{name}\t{other}\t{home}\t{sex}\n"),
        ("", "{name} {name} {home}\n"),  # PLINK's clusters
        ("", "  {name} {sex} {home}\n"),  # EIGENSTRAT's individuals
        ('"","sample","site"\n', '"{number}","{name}","{home}"\n'),  # R's row names
    ],
)
def test_the_population_column_is_found(tmp_path, above, line):
    rows = zip(NAMES, ["NA", "NA", "Sud", "Sud"], "MFFM", "xyyy", strict=True)
    lines = (line.format(name=a, home=b, sex=c, other=d, number=i) for i, (a, b, c, d) in enumerate(rows))
    assert read(tmp_path, above + "".join(lines)) == {"s1": "NA", "s2": "NA", "s3": "Sud", "s4": "Sud"}


def test_slips_of_typing_do_not_make_another_population(tmp_path):
    assert list(read(tmp_path, "s1\tEast bank\ns2\teast  bank.\ns3\tB\n").values()) == ["East bank"] * 2 + [
        "B"
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s1\ns2\n", "line 1: found no population beside 's1'"),
        ("A:s1,s2x\nB:s3x,s4x\n", "names none of the input's samples"),
        ("s1\tA\ns2\t\ns3\tB\n", "line 2: sample 's2' has no population"),
        ("s1\tA\ns2\t#N/A\ns3\tB\n", "line 2: sample 's2' has no population"),
        ("s1\tA\ns3\tB\ns1\tB\n", "line 3: sample 's1' is in both A and B"),
        ("s1 Han North\ns2 Han South\ns3 French\ns4 French\n", "columns 2.* 3 could each be the population"),
    ],
)
def test_doubtful_files_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)
