"""The public files that results read: where each comes from, and the one folder that holds them.

Only `download` uses the network. A result asks `find` for its files, and does without those that are absent.
"""

import os
from dataclasses import dataclass
from pathlib import Path

VARIABLE = "COALHMM_DATA"


@dataclass(frozen=True)
class Source:
    address: str
    sha256: str


def _github(repository: str, commit: str, path: str, sha256: str) -> Source:
    return Source(f"https://raw.githubusercontent.com/{repository}/{commit}/{path}", sha256)


_SHAPEIT4 = "odelaneau/shapeit4", "30c6d25bcbad3ac310a6948addf9bf7a5d8a7a6f"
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
}


def folder() -> Path:
    return Path(os.environ.get(VARIABLE) or Path(__file__).resolve().parents[1] / ".cache" / "data").resolve()


def find(*names: str) -> list[Path]:
    """The files of these names, or none of them if one is absent."""
    paths = [folder() / name for name in names]
    return paths if all(path.is_file() for path in paths) else []
