"""An estimate of Ne(t), and the files that hold it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coalhmm.data.arrays import Floats
from coalhmm.data.history import SizeHistory
from coalhmm.io.output import plain, publish
from coalhmm.io.tables import write_table

if TYPE_CHECKING:
    import demes
    import pandas


@dataclass(frozen=True, eq=False, kw_only=True)
class SizeEstimate:
    """Diploid Ne, with a pointwise band, at the times that the data support.

    Attributes:
        history: The estimate at all times, level beyond the data: for decoding and simulation.
        recombination_rate: The fitted mean, per base per generation.
        parameters: What was given and resolved, as JSON values.
    """

    generation: Floats
    ne: Floats
    lower: Floats
    upper: Floats
    history: SizeHistory
    recombination_rate: float
    generation_time: float | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def to_frame(self) -> "pandas.DataFrame":
        import pandas as pd

        table = pd.DataFrame({name: getattr(self, name) for name in ("generation", "ne", "lower", "upper")})
        return table.assign(years=self.generation * self.generation_time) if self.generation_time else table

    def to_demes(self) -> "demes.Graph":
        """One deme with the epochs of `history`; in years, if there is a generation time."""
        import demes

        scale, (times, sizes) = self.generation_time or 1.0, (self.history.times, self.history.sizes)
        builder = demes.Builder(
            description="Estimated by coalhmm ne.",
            time_units="years" if self.generation_time else "generations",
            generation_time=scale,
            metadata=plain(self.parameters),
        )
        epochs = [
            {"end_time": float(f"{time * scale:.6g}"), "start_size": float(f"{size:.6g}")}
            for time, size in zip(times[::-1], sizes[::-1], strict=True)
        ]
        builder.add_deme("population", epochs=epochs)
        return builder.resolve()

    def write_table(self, path: str | Path, *, force: bool = False) -> None:
        """Tab-separated; with commas if the name ends in .csv."""
        publish({Path(path): partial(write_table, self.to_frame())}, force=force, provenance=self.parameters)

    def dump_demes(self, path: Path) -> None:
        import demes

        demes.dump(self.to_demes(), path)

    def write_demes(self, path: str | Path, *, force: bool = False) -> None:
        publish({Path(path): self.dump_demes}, force=force)
