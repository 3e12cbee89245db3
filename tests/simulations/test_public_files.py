import hashlib
import socket
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import numpy as np
import pandas as pd
import pytest

import coalhmm
from simulations import lactase, public_files
from simulations.public_files import Source, download, find

TEXT = b"0 10000\n"
SHA256 = hashlib.sha256(TEXT).hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `a.txt`, and logs what is asked for. The registry is empty, so no real address is ever tried."""
    (tmp_path / "served").mkdir()
    (tmp_path / "served" / "a.txt").write_bytes(TEXT)
    monkeypatch.setattr(public_files, "REGISTRY", {})
    monkeypatch.setenv("COALHMM_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            own.asked.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "served")) as own:
        own.asked, own.address = [], f"http://127.0.0.1:{own.server_port}"
        Thread(target=own.serve_forever, args=(0.01,), daemon=True).start()
        yield own
        own.shutdown()


def test_a_file_is_downloaded_once_and_only_when_asked(server, tmp_path):
    public_files.REGISTRY["smc/a.demo"] = Source(f"{server.address}/a.txt", SHA256)
    assert (find("smc/a.demo"), server.asked) == ([], [])
    assert (download(["smc/a.demo"]), download(["smc/a.demo"]), server.asked) == ({}, {}, ["/a.txt"])
    assert [path.read_bytes() for path in find("smc/a.demo")] == [TEXT]
    assert [path.name for path in (tmp_path / "data").rglob("*")] == ["smc", "a.demo"]


def test_a_download_that_fails_says_why_leaves_nothing_and_stops_no_other(server, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        public_files.REGISTRY |= {
            "offline": Source(f"http://127.0.0.1:{deaf.getsockname()[1]}/a.txt", SHA256),
            "gone": Source(f"{server.address}/b.txt", SHA256),
            "changed": Source(f"{server.address}/a.txt", "0" * 64),
            "converted": Source(
                f"{server.address}/a.txt", SHA256, lambda raw, path: path.write_bytes(2 * raw.read_bytes())
            ),
        }
        problems = download(public_files.REGISTRY)
    expected = {"offline": "cannot be reached", "gone": "404", "changed": "SHA256"}
    assert {name: expected[name] in why for name, why in problems.items()} == dict.fromkeys(expected, True)
    assert {path.name: path.read_bytes() for path in (tmp_path / "data").iterdir()} == {"converted": 2 * TEXT}
    assert find("converted", "gone") == []


def test_a_file_with_other_content_is_neither_used_nor_overwritten(server, tmp_path):
    public_files.REGISTRY["a.txt"] = Source(f"{server.address}/a.txt", SHA256)
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "a.txt").write_text("mine")
    for use in (partial(find, "a.txt"), partial(download, ["a.txt"])):
        with pytest.raises(coalhmm.InputError, match=r"a\.txt does not have the checksum .* Delete it"):
            use()
    assert ((tmp_path / "data" / "a.txt").read_text(), server.asked) == ("mine", [])


def test_the_registry_describes_the_shared_files(shared_data, monkeypatch):
    monkeypatch.setenv("COALHMM_DATA", str(shared_data))
    samples = {name: own for name, own in public_files.REGISTRY.items() if not name.startswith("msmc2/")}
    assert len(find(*samples)) == len(samples)
    listed = pd.read_csv(shared_data / "MANIFEST.tsv", sep="\t", index_col="file")
    for name, source in samples.items():
        assert source.address.endswith("/".join(listed.loc[name, ["source_repo", "commit", "path"]]))


def test_the_lactase_haplotypes_become_a_phased_vcf(tmp_path, monkeypatch):
    alleles = np.array([[0, 1, 1, 0], [1, 1, 0, 0], [0, 0, 0, 1]])
    sites = {"id": ["a", "b", "c"], "pos": [10, 20, 30], "A1": "A", "A2": ["G", "C,T", "T"]}
    tables = {
        "LCT.hap": alleles.T,
        "LCT.snps": pd.DataFrame(sites),
        "LCT.sample": pd.DataFrame({"sample": ["x", "x", "y", "y"]}),
    }
    monkeypatch.setattr("rdata.read_rda", lambda _: tables)
    lactase.write_vcf(tmp_path / "LCT.rda", tmp_path / "lct.vcf.gz")
    found = coalhmm.load(tmp_path / "lct.vcf.gz").contigs[0].haplotypes
    assert (list(found.samples.names), found.matrix().tolist()) == (["x", "y"], alleles[[0, 2]].tolist())
