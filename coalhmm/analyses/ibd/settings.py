"""The options of the IBD caller, checked once."""

from dataclasses import dataclass

from coalhmm.errors import InputError, require_choice, require_positive

LEAST_SCORE = 0.001
MOST_ERROR, MOST_SWITCHES = 0.05, 20.0
FREQUENT_SWITCHES = 0.2  # a cM; from here on, following one tract at a time is the more accurate


@dataclass(frozen=True, kw_only=True)
class IbdSettings:
    """See `coalhmm.find_ibd`."""

    data: str
    max_time: float
    min_score: float
    min_cm: float
    search: str
    profile: bool
    genotype_error: float
    switch_rate: float
    max_gap: float | None

    def __post_init__(self) -> None:
        require_choice("The search", self.search, ("auto", "all", "matches"))
        if not 1 <= self.max_time < float("inf"):
            raise InputError(f"--max-time must be a number of generations from 1 up, got {self.max_time}.")
        require_positive("--min-cm", self.min_cm, or_zero=True)
        if self.max_gap is not None:
            require_positive("--max-gap", self.max_gap)
        for name, value, least, most in (
            ("--min-score", self.min_score, LEAST_SCORE, 1),
            ("--genotype-error (for each allele)", self.genotype_error, 0, MOST_ERROR),
            ("--switch-rate (for each cM)", self.switch_rate, 0, MOST_SWITCHES),
        ):
            if not least <= value <= most:
                raise InputError(f"{name} must be from {least:g} to {most:g}, got {value}.")
