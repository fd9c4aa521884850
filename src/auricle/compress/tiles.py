"""Quantised rows laid out for PyTorch's one exact and fast kernel on packed weights.

A quantised embedding bag adds up rows of packed numbers with float32 weights. With a tile of
tokens along each row, a row for each coordinate, and the hidden state as the weights, that sum is
the tile's logits.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from auricle.models.tables.codes import Array, Integers, pack, unpack
from auricle.models.tables.table import EncodedPart, blocks, blockwise_matmul

# The bytes of codes in one row of a tile.
_ROW_BYTES = 256
# From this many positions on, decoding each tile once beats a pass of the kernel for each position.
_MANY_POSITIONS = 6
_TILES_AT_ONCE = 4
# A smaller part is not tiled, as the padding of its last tile would waste too large a share.
_MIN_TILES = 8


class TiledPart(nn.Module):
    """A `Part` of quantised rows, transposed into tiles of tokens for the embedding-bag kernel."""

    tiles: Tensor
    """(tiles, width, bytes): the codes, then the kernel's own scale and offset."""
    scales: Tensor
    """(rows, groups): the quantisation steps."""

    def __init__(self, part: EncodedPart, code: Integers) -> None:
        super().__init__()
        self.code, self.count, self._each = code, part.count, 8 // code.bits
        self._size = _ROW_BYTES * self._each
        ending = np.array([1, -code.zero], "f4" if code.bits == 8 else "f2").view(np.uint8)
        pieces = blocks(part.count, self._size)
        tiles = np.zeros((len(pieces), code.width, _ROW_BYTES + len(ending)), np.uint8)
        tiles[:, :, _ROW_BYTES:] = ending
        for tile, rows in zip(tiles, pieces, strict=True):
            packed = pack(unpack(part.arrays["codes"][rows], code.bits).T[: code.width], code.bits)
            tile[:, : packed.shape[1]] = packed
        self.register_buffer("tiles", torch.from_numpy(tiles))
        self.register_buffer("scales", torch.from_numpy(part.arrays["scales"]))

    @staticmethod
    def suits(part: EncodedPart, code: Integers) -> bool:
        """Whether the part has so many rows that padding its last tile wastes little memory."""
        return part.count >= _MIN_TILES * _ROW_BYTES * 8 // code.bits

    def values(self, indices: Array) -> Array:
        """Decode the rows at these indices to (indices, width)."""
        return self.code.scaled(self._codes(indices.long()), self.scales[indices])

    def matmul(self, x: Tensor) -> Tensor:
        """Multiply (n, width) vectors with all the rows, which gives (n, rows)."""
        bag = _kernel(self.code.bits) if x.device.type == "cpu" and not x.requires_grad else None
        if bag is None or len(x) >= _MANY_POSITIONS:
            found: Tensor = blockwise_matmul(
                x, self._columns, self.count, _TILES_AT_ONCE * self._size
            )
            return found
        count, width, groups = len(self.tiles), self.code.width, self.code.groups
        rows = torch.arange(count * width, dtype=torch.int32)
        starts = rows[:: width // groups].contiguous()
        sums = [
            bag(self.tiles.flatten(0, 1), rows, starts, per_sample_weights=one.repeat(count))
            for one in x
        ]
        grouped = torch.stack(sums).view(len(x), count, groups, -1).transpose(1, 2).flatten(2)
        return (grouped[:, :, : self.count] * self.scales.T).sum(1)

    def stored(self) -> EncodedPart:
        """The part in NumPy, laid out as in the file."""
        indices = torch.split(torch.arange(self.count, device=self.tiles.device), self._size)
        codes = [pack(self._codes(some).cpu().numpy(), self.code.bits) for some in indices]
        arrays = {"codes": np.concatenate(codes), "scales": self.scales.cpu().numpy()}
        return EncodedPart(self.code, arrays)

    def _codes(self, indices: Tensor) -> Tensor:
        """(indices, width): the unpacked codes of these rows."""
        packed = self.tiles[indices // self._size, :, indices % self._size // self._each]
        shifts = (indices % self._each * self.code.bits).to(torch.uint8)
        codes: Tensor = (packed >> shifts[:, None]) & (2**self.code.bits - 1)
        return codes

    def _columns(self, tokens: slice) -> Tensor:
        """Decode a slice of rows, which must begin at the start of a tile, to (width, tokens)."""
        scales = self.scales[tokens]
        tiles = slice(tokens.start // self._size, -(-tokens.stop // self._size))
        codes = unpack(self.tiles[tiles, :, :_ROW_BYTES].transpose(0, 1), self.code.bits).flatten(1)
        values = codes[:, : len(scales)].float().sub_(self.code.zero)
        grouped = values.unflatten(0, (self.code.groups, -1)).mul_(scales.T[:, None].float())
        columns: Tensor = grouped.flatten(0, 1)
        return columns


@cache
def _kernel(bits: int) -> Callable[..., Tensor] | None:
    """PyTorch's quantised embedding bag. None in a build without it, where tiles are decoded."""
    name = f"embedding_bag_{'byte' if bits == 8 else f'{bits}bit'}_rowwise_offsets"
    return getattr(torch.ops.quantized, name, None)
