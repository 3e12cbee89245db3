"""What the annotations are called."""

from collections.abc import Sequence

from coalhmm.errors import InputError

NAMES = ("ASMC_avg", "ASMC_het", "ASMC_minor", "ASMC_major", "ASMC_log_minor_major")
NORMALISED = "_qn"
BASE = "base"


def choose_names(given: Sequence[str]) -> list[str]:
    """Full names, in any letter case and with or without `ASMC_`.

    >>> choose_names(["Base", "avg"])
    ['base', 'ASMC_avg']
    """
    known = {name.lower().removeprefix("asmc_"): name for name in (*NAMES, BASE)}
    asked = given.split(",") if isinstance(given, str) else given
    short = [name.lower().removeprefix("asmc_") for name in asked]
    if not short or set(short) - set(known):
        raise InputError(f"Columns are any of {', '.join(known)}; got {', '.join(asked) or 'none'}.")
    return [known[name] for name in dict.fromkeys(short)]
