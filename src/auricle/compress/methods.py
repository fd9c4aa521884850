"""Every way to compress a table, behind one function."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Self, TypedDict

from numpy.typing import ArrayLike

from auricle.compress.basis import Calibration
from auricle.compress.schemes import DenseTable, Scheme, UnreachableError, factorised, quantised
from auricle.compress.shapes import Shape
from auricle.errors import OptionError
from auricle.models.tables.table import Table

METHODS = ("mixed", "int4", "int8", "float16", "tensor-train", "tucker", "svd")
AUTO = "auto"
DEFAULT_RATIOS = {AUTO: 6.0, "mixed": 6.0, "tensor-train": 2.0, "tucker": 2.0, "svd": 2.0}
"""The ratio that is taken if none is given. The methods that are absent have a fixed size."""
MAX_MODES = 16
"""The most axes of the tensor that a row is reshaped into."""


class MethodKeywords(TypedDict, total=False):
    """The keywords of `compress_model` that make up a `Method`."""

    method: str
    ratio: float | None
    error: float | None
    shape: Shape | None
    ranks: Shape | None


@dataclass(frozen=True)
class Method:
    """One of `METHODS`, or `AUTO`, with the size that it must reach. It checks its own fields."""

    name: str
    ratio: float | None = None
    """How many times smaller than in float32 the table must be, with all side data."""
    error: float | None = None
    """For a tensor train, in place of a ratio: a row's largest error, as a share of its norm."""
    shape: Shape | None = None
    """The shape that a tensor train or Tucker gives a row. None searches for the best."""
    ranks: Shape | None = None
    """The ranks of the decomposition of that shape, in place of a ratio."""

    def __post_init__(self) -> None:
        if self.name not in (AUTO, *METHODS):
            raise OptionError(f"method must be one of {', '.join(METHODS)}, not {self.name!r}")
        if self.ratio is not None and not (
            isinstance(self.ratio, Real) and 1 < self.ratio < math.inf
        ):
            raise OptionError(f"ratio must be a number above 1, not {self.ratio!r}")
        if self.error is not None and not (isinstance(self.error, Real) and 0 <= self.error < 1):
            raise OptionError(f"error must be from 0 to below 1, not {self.error!r}")
        if sum(given is not None for given in (self.ratio, self.error, self.ranks)) > 1:
            raise OptionError("give only one of ratio, error and ranks")
        if self.error is not None and self.name != "tensor-train":
            raise OptionError("only tensor-train takes an error")
        if self.ranks is not None and self.shape is None:
            raise OptionError("ranks need a shape")
        if self.shape is not None and self.name not in ("tensor-train", "tucker"):
            raise OptionError("only tensor-train and tucker take a shape")
        if self.shape is not None and not (
            2 <= len(self.shape) <= MAX_MODES and min(self.shape) > 1
        ):
            raise OptionError(f"a shape has 2 to {MAX_MODES} sizes above 1, not {self.shape}")

    @classmethod
    def from_keywords(
        cls,
        *,
        method: str = AUTO,
        ratio: float | None = None,
        error: float | None = None,
        shape: Shape | None = None,
        ranks: Shape | None = None,
    ) -> Self:
        """The method that `MethodKeywords` describe. Any other keyword is a `TypeError`."""
        return cls(method, ratio, error, shape, ranks)

    @property
    def wanted_ratio(self) -> float | None:
        """The ratio to reach. None if an error, ranks or the method itself fix the size."""
        free = self.ranks is not None or self.error is not None
        return self.ratio or (None if free else DEFAULT_RATIOS.get(self.name))

    def scheme(self, dense: DenseTable) -> Scheme:
        """Decide how this method stores the table, or raise `UnreachableError` for its ratio."""
        ratio = self.wanted_ratio
        max_bytes = dense.matrix.nbytes / ratio if ratio else math.inf
        try:
            if self.error is not None:
                return factorised.error_bounded(dense, self.error, self.shape)
            if self.name == "svd":
                return factorised.truncated_svd(dense, max_bytes)
            if self.name in ("tensor-train", "tucker"):
                return factorised.row_tensors(dense, self.name, max_bytes, self.shape, self.ranks)
            if self.name == "mixed":
                return quantised.mixed(dense, max_bytes)
            if self.name == AUTO:
                raise OptionError(f"auto needs a model to measure; choose {', '.join(METHODS)}")
            return quantised.uniform(dense, self.name, max_bytes)
        except UnreachableError as error:
            best = math.floor(100 * dense.matrix.nbytes / error.min_bytes) / 100
            message = f"a ratio of {ratio:g} is out of reach: {self.name} gives at most {best:g}"
            raise UnreachableError(error.min_bytes, message) from None


def compress_table(
    matrix: ArrayLike,
    method: str = "mixed",
    *,
    ratio: float | None = None,
    error: float | None = None,
    shape: Shape | None = None,
    ranks: Shape | None = None,
    calibration: Calibration | None = None,
) -> Table:
    """Compress a (tokens, width) matrix into a `Table`. The arguments are those of `Method`.

    With a `calibration`, the rows are stored in its basis; without, as the method was published.
    """
    shape, ranks = (None if sizes is None else tuple(sizes) for sizes in (shape, ranks))
    chosen = Method(method, ratio, error, shape, ranks)
    return chosen.scheme(DenseTable(matrix, calibration)).table()
