"""The public files that results read: where each comes from, and the one folder that holds them.

Only `download` uses the network. A result asks `find` for its files, and does without those that are absent.
"""

import hashlib
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from coalhmm import InputError, publish
from simulations.lactase import write_vcf

VARIABLE = "COALHMM_DATA"


@dataclass(frozen=True)
class Source:
    """`sha256` is that of the download. `convert(download, file)` makes a file that nobody publishes."""

    address: str
    sha256: str
    convert: Callable[[Path, Path], None] | None = None


def _github(repository: str, commit: str, path: str, sha256: str, **more: Any) -> Source:
    return Source(f"https://raw.githubusercontent.com/{repository}/{commit}/{path}", sha256, **more)


_SHAPEIT4 = "odelaneau/shapeit4", "30c6d25bcbad3ac310a6948addf9bf7a5d8a7a6f"
_MSMC2 = "StatisticalPopulationGenomics/MSMCandMSMC2", "8845c5315a5500488bc5f49d2a75302c724543f7"
REGISTRY = {
    "smc/CEU.demo": _github(
        "PalamaraLab/ASMC_data",
        "b0ba436d62913b262b468b77bd143b3e7a17a306",
        "demographies/CEU.demo",
        "cdeb12466408356949d38fad6bef36ce204620dae7dcdd445744c7c77afba37f",
    ),
    "maps/chr2.b37.gmap.gz": _github(
        "odelaneau/GLIMPSE",
        "867113849925f3100bf8ff125e2b9eb1eff51b37",
        "maps/genetic_maps.b37/chr2.b37.gmap.gz",
        "170562d9480992907619a4bf1695007d416ffffc8851a5acd91d4d5ea7a5663d",
    ),
    "maps/chr20.b37.gmap.gz": _github(
        *_SHAPEIT4,
        "test/chr20.b37.gmap.gz",
        "b2b682dfc71f41bf0434267588839b896913ac398de776c0dc0edc581f7e1589",
    ),
    "human/shapeit4_reference.bcf": _github(
        *_SHAPEIT4, "test/reference.bcf", "4d2b9fecca2fc8b43913ed497c450a9e6d8eeadecba3ebd5616dcb3187d5f44b"
    ),
    "human/shapeit4_scaffold.vcf.gz": _github(
        *_SHAPEIT4, "test/scaffold.vcf.gz", "a164f66b99e8597972a8dd9bff3f5c0f1a09aed594753d327d12f3724b58e74a"
    ),
    "lct/1kg_phase3.panel": _github(
        "boxiangliu/locuscompare",
        "f6a3a6ef44163cfbd05d01cdbf666f12893cb5fb",
        "data/integrated_call_samples_v3.20130502.ALL.panel",
        "0fdfdc392ee0480b3e321b6bf28f64afa1983db314f79bd412498490dc7a0f4b",
    ),
    "lct/DERIVED_1kg_2504_LCT.vcf.gz": _github(
        "cran/Ravages",
        "23f7cac283181b1e5bda57e67a1dd12af70b2693",
        "data/LCT.haplotypes.rda",
        "b58a40d17d0764fae263051ba338cf5be3b162c6b6d380a6dcd9e0baa8a22a2b",
        convert=write_vcf,
    ),
    "msmc2/chr14.multihetsep.txt": _github(
        *_MSMC2,
        "input_data/Yoruba_French.double.chr14.multihetsep.txt",
        "25ff381b69a4948b149f7b998862f626da2dbcec805525943cc8197539301487",
    ),
    "msmc2/chr15.multihetsep.txt": _github(
        *_MSMC2,
        "input_data/Yoruba_French.double.chr15.multihetsep.txt",
        "2420ca40c382e4097679d38d23ec0a435d035b12534d72cd313f0c0b809f8817",
    ),
    "msmc2/chr16.multihetsep.txt": _github(
        *_MSMC2,
        "input_data/Yoruba_French.double.chr16.multihetsep.txt",
        "1d5fbdce4aa3bd6ccf9889631158e0b1ae438475929c1360c61723312cb075f4",
    ),
    "msmc2/chr17.multihetsep.txt": _github(
        *_MSMC2,
        "input_data/Yoruba_French.double.chr17.multihetsep.txt",
        "8b44b1892aafc4e5aad85d64140930118bb7cb3fc21a4bd28d2c48a88ebb545b",
    ),
    "msmc2/chr18.multihetsep.txt": _github(
        *_MSMC2,
        "input_data/Yoruba_French.double.chr18.multihetsep.txt",
        "1418ef2170fe0a5b86ef0a1e29e769ed53ec21e8404ef74e9f0c4fe8ef57b231",
    ),
    "msmc2/chr19.multihetsep.txt": _github(
        *_MSMC2,
        "input_data/Yoruba_French.double.chr19.multihetsep.txt",
        "1fbcd3fccc7a3aa191a7b6041b49bba8885f4fc7e1794089acfb41386168c087",
    ),
    "msmc2/chr20.multihetsep.txt": _github(
        *_MSMC2,
        "input_data/Yoruba_French.double.chr20.multihetsep.txt",
        "194301b69aeb37e23ed78911970169119e618341474ee859d896a4d247086b78",
    ),
    "msmc2/chr21.multihetsep.txt": _github(
        *_MSMC2,
        "input_data/Yoruba_French.double.chr21.multihetsep.txt",
        "962c2d566a955d695db76697448c853dd4278369f5f9404e478fd33d48bfc0cc",
    ),
    "msmc2/chr22.multihetsep.txt": _github(
        *_MSMC2,
        "input_data/Yoruba_French.double.chr22.multihetsep.txt",
        "c123ae0a2d47d41a3effa75ec2abfe07ce527f69f1275661255c75be3d187b7b",
    ),
    "msmc2/combined.final.txt": _github(
        *_MSMC2,
        "output_files/Yoruba_French.8haps.combined.msmc2.final.txt",
        "5fad10837ffd31cde1090914f219f1f233de5318007e79b5ba5f13b6f133d9f4",
    ),
}


def folder() -> Path:
    return Path(os.environ.get(VARIABLE) or Path(__file__).resolve().parents[1] / ".cache" / "data").resolve()


def _present(name: str) -> bool:
    path, source = folder() / name, REGISTRY[name]
    if not path.is_file():
        return False
    if not source.convert and hashlib.sha256(path.read_bytes()).hexdigest() != source.sha256:
        raise InputError(
            f"{path} does not have the checksum of {source.address}. Delete it, to have it downloaded again."
        )
    return True


def find(*names: str) -> list[Path]:
    """The files of these names, or none of them if one is absent."""
    return [folder() / name for name in names] if all(map(_present, names)) else []


def _retrieve(source: Source, path: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    with TemporaryDirectory(dir=path.parent) as scratch:
        raw = pooch.retrieve(
            source.address, source.sha256, path=scratch, downloader=pooch.HTTPDownloader(timeout=15)
        )
        (source.convert or Path.replace)(Path(raw), path)


def download(names: Iterable[str]) -> dict[str, str]:
    """Fetch the files that are absent. Returns why, for each that could not be had."""
    from requests import ConnectionError, Timeout

    problems = {}
    for name in (name for name in names if not _present(name)):
        source = REGISTRY[name]
        try:
            publish({folder() / name: partial(_retrieve, source)})
        except (ConnectionError, Timeout):
            problems[name] = f"{source.address} cannot be reached"
        except (OSError, ValueError) as error:  # a refusal, a folder that is read-only, a wrong checksum
            problems[name] = f"{source.address} was not saved: {error}"
    return problems
