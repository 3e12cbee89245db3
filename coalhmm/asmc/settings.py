"""ASMC's options, checked once."""

from dataclasses import dataclass

from coalhmm.asmc.csfs import MOST_SAMPLES
from coalhmm.asmc.transitions import MODELS
from coalhmm.errors import InputError, require_choice, require_positive

DEFAULT_CSFS_SAMPLES = 300
DEFAULT_EMISSION = {"array": "csfs", "sequence": "pair"}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """See `coalhmm.decode_asmc`."""

    data: str
    emission: str
    transitions: str = "csc"
    window: float | None = None
    csfs_samples: int | None = None
    genotype_error: float = 0.0
    exact: bool = False

    def __post_init__(self) -> None:
        require_choice("data", self.data, ("array", "sequence"))
        require_choice("emission", self.emission, ("pair", "csfs"))
        require_choice("transitions", self.transitions, MODELS)
        in_windows = (self.data, self.emission) == ("sequence", "pair")
        if self.window is not None:
            require_positive("The window", self.window)
            if not in_windows:
                raise InputError("--window applies only to --data sequence with --emission pair.")
        if self.csfs_samples is not None and in_windows:
            raise InputError("--csfs-samples applies only to arrays and to --emission csfs.")
        if self.csfs_samples is not None and not 2 <= self.csfs_samples <= MOST_SAMPLES:
            raise InputError(f"--csfs-samples must be from 2 to {MOST_SAMPLES}, got {self.csfs_samples}.")

    def samples_for(self, haplotypes: int) -> int:
        return min(haplotypes, self.csfs_samples or DEFAULT_CSFS_SAMPLES)
