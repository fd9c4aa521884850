"""How a study uses the processor."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from auricle.compress.threads import set_torch_threads


@dataclass(frozen=True)
class Machine:
    """Where a study trains, and who is told of each finished run."""

    device: str = "cpu"
    threads: int | None = None
    report: Callable[[str], None] = print


def has_bfloat16(device: str) -> bool:
    """Whether the device multiplies in bfloat16 itself. Elsewhere that is far slower."""
    if device == "cpu":
        return bool(torch.cpu._is_avx512_bf16_supported())
    return device.startswith("cuda") and torch.cuda.is_bf16_supported(including_emulation=False)


@contextmanager
def computing(threads: int | None, *, bfloat16: bool = False) -> Iterator[None]:
    """Set PyTorch's threads, and flush denormal numbers to zero within the block.

    With `bfloat16`, matrix products round their inputs to it where the hardware is faster so.
    """
    torch.set_float32_matmul_precision("medium" if bfloat16 else "highest")
    set_torch_threads(threads)
    torch.set_flush_denormal(True)  # Attention weights get that small, and they are slow.
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_float32_matmul_precision("highest")
