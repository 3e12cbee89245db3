"""What a decoder offers to the runner: decode one block of pairs on some contigs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

from coalhmm.data.arrays import Array, Ints
from coalhmm.data.cohort import Contig


@dataclass(frozen=True)
class Field:
    """One variable of a result. Its first dimension says how blocks are joined.

    | `dims`                      | A block holds               | Joined by                     |
    |-----------------------------|-----------------------------|-------------------------------|
    | `("pair", "position", ...)` | its own pairs and positions | placing side by side          |
    | `("pair",)`                 | a value for each pair       | adding over contigs           |
    | `("position", ...)`         | a sum over its pairs        | adding over blocks in float64 |
    | `("segment",)`              | any number of rows          | appending                     |

    Segments come with the fields `segment_pair` and `segment_contig`. A decoder fills them with
    indices into its own block and contigs. In the result they become `segment_pair` (an index into
    all pairs), the names `segment_first` and `segment_second`, and the contig's name.
    """

    dims: tuple[str, ...]
    units: str = ""
    dtype: str = "float32"

    @property
    def attributes(self) -> dict[str, Any]:
        return {"units": self.units} if self.units else {}

    @property
    def kind(self) -> Literal["track", "total", "sum", "rows"]:
        if self.dims[0] == "pair":
            return "track" if len(self.dims) > 1 else "total"
        return "sum" if self.dims[0] == "position" else "rows"


class Decoder(Protocol):
    """Tables built for some contigs. It is shared by threads, so `decode` changes nothing in it."""

    def decode(self, first: Ints, second: Ints) -> Mapping[str, Array]:
        """Every field for the pairs of haplotypes `(first[i], second[i])`; contigs follow one another."""
        ...


@runtime_checkable
class FillsTracks(Protocol):
    """A decoder so fast that copying its output would show."""

    def decode_into(self, first: Ints, second: Ints, tracks: Mapping[str, Array]) -> Mapping[str, Array]:
        """Like `decode`, but write the `tracks` given, which may be strided, and return the other fields."""
        ...


class Model(Protocol):
    """A method with every parameter resolved. It is small and can be pickled.

    Attributes:
        fields: The result's variables.
        coordinates: `name -> (dimension, values)` for dimensions other than pair, position and segment.
        parameters: JSON values for the result's attributes. With the data, they decide the result.
        batch: The number of pairs that decode most cheaply together. Blocks are multiples of it
            where memory allows.
    """

    @property
    def fields(self) -> Mapping[str, Field]: ...
    @property
    def coordinates(self) -> Mapping[str, tuple[str, Array]]: ...
    @property
    def parameters(self) -> Mapping[str, Any]: ...
    @property
    def batch(self) -> int: ...

    def prepare(self, contigs: Sequence[Contig], positions: Sequence[Array]) -> Decoder:
        """Build the decoder that reports at `positions[i]` (sorted, perhaps empty) on `contigs[i]`."""
        ...
