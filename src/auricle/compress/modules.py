"""A compressed table as PyTorch modules, in the places of `nn.Embedding` and `nn.Linear`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self, cast

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from auricle.compress.tiles import TiledPart
from auricle.models.tables.codes import Array, Integers
from auricle.models.tables.table import EncodedPart, Part, Table


class _BufferPart(nn.Module):
    """A `Part` whose arrays are buffers in the file's own layout."""

    def __init__(self, part: EncodedPart) -> None:
        super().__init__()
        self.code, self.count = part.code, part.count
        for name, array in part.arrays.items():
            self.register_buffer(name, torch.from_numpy(array))

    def values(self, indices: Array) -> Array:
        return EncodedPart(self.code, self._buffers).values(indices)

    def matmul(self, x: Array) -> Array:
        return EncodedPart(self.code, self._buffers).matmul(x)

    def stored(self) -> EncodedPart:
        return EncodedPart(self.code, {name: x.cpu().numpy() for name, x in self.named_buffers()})


class TableEmbedding(nn.Module):
    """An `nn.Embedding` that decodes its rows from a compressed table in its buffers.

    It is not trained, and `.to(dtype)` changes only the type of its output.
    """

    like: Tensor

    def __init__(self, table: Table) -> None:
        super().__init__()
        self.register_buffer("like", torch.zeros(0), persistent=False)
        self.update(table)

    @property
    def table(self) -> Table:
        """The table in NumPy arrays, compacted and laid out as in the file."""
        return self.shallow_table().compact()

    def shallow_table(self) -> Table:
        """A table to edit and pass to `update`. It shares this module's rows and cannot decode."""
        return self._view(lambda tensor: tensor.cpu().numpy())

    def update(self, table: Table) -> None:
        """Hold this table from now on, on the module's device."""
        self.num_embeddings, self.embedding_dim = len(table), table.width
        self._empty, self._side = Table(table.width, table.rule), list(table.side_data)
        self.tiers = nn.ModuleList(nn.ModuleList(map(_module, tier)) for tier in table.tiers)
        for name, array in table.side_data.items():
            self.register_buffer(name, torch.from_numpy(array))
        self.to(self.like.device)

    def forward(self, ids: Tensor) -> Tensor:
        """Look up ids of any shape, which gives (..., width)."""
        _refuse_export()
        with torch.autocast(ids.device.type, enabled=False):
            rows: Tensor = self._view().rows(ids.reshape(-1).long())
        return rows.reshape(*ids.shape, self.embedding_dim).to(self.like.dtype)

    def logits(self, hidden: Tensor) -> Tensor:
        """Multiply (..., width) hidden states with all rows, which gives (..., tokens)."""
        _refuse_export()
        flat, logits = hidden.reshape(-1, self.embedding_dim).float(), self._view().logits
        with torch.autocast(hidden.device.type, enabled=False):
            # Autograd would keep every decoded block, which is the dense table.
            found: Tensor = (
                checkpoint(logits, flat, use_reentrant=False)
                if flat.requires_grad
                else logits(flat)
            )
        return found.reshape(*hidden.shape[:-1], self.num_embeddings).to(hidden.dtype)

    def extra_repr(self) -> str:
        """The number of tokens and the width, as `nn.Embedding` prints them."""
        return f"{self.num_embeddings}, {self.embedding_dim}"

    def _view(self, convert: Callable[[Tensor], Array] = lambda tensor: tensor) -> Table:
        """A `Table` whose parts are this module's, with its side data passed through `convert`."""
        tiers = tuple(tuple(cast(Any, tier)) for tier in self.tiers)
        side = {name: convert(getattr(self, name)) for name in self._side}
        return replace(self._empty, tiers=tiers, **side)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Move the buffers to the device that `fn` chooses, and keep their types."""
        like = fn(self.like)
        super()._apply(lambda tensor: tensor.to(like.device), recurse)  # type: ignore[no-untyped-call]
        self.like = like
        return self


class TableOutput(nn.Module):
    """An output layer on a compressed table. Give it the model's input embedding to tie them."""

    def __init__(self, table: TableEmbedding, bias: nn.Parameter | None = None) -> None:
        super().__init__()
        self.table, self.bias = table, bias

    @property
    def in_features(self) -> int:
        """The width of the hidden states."""
        return self.table.embedding_dim

    @property
    def out_features(self) -> int:
        """The number of tokens."""
        return self.table.num_embeddings

    def forward(self, hidden: Tensor) -> Tensor:
        """Turn (..., width) hidden states into (..., tokens) logits."""
        logits = self.table.logits(hidden)
        return logits if self.bias is None else logits + self.bias


def _refuse_export() -> None:
    if torch.compiler.is_exporting() or torch.jit.is_tracing():  # type: ignore[attr-defined,no-untyped-call]
        raise ValueError("a compressed table cannot be traced, as the tokens choose its steps")


def _module(part: Part) -> nn.Module:
    """The part as a module: tiled for the fast kernel where that suits it."""
    if isinstance(part, nn.Module):
        return part
    stored, code = part.stored(), part.code
    if isinstance(code, Integers) and TiledPart.suits(stored, code):
        return TiledPart(stored, code)
    return _BufferPart(stored)
