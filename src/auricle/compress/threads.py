"""How many threads PyTorch uses."""

import torch

from auricle.options import MAX_THREADS, check_range
from auricle.runtime.sessions import usable_cores


def set_torch_threads(threads: int | None) -> None:
    """Use `threads`, or else PyTorch's own number within the CPU quota, which it ignores."""
    if threads is None:
        torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
    else:
        torch.set_num_threads(check_range("threads", threads, MAX_THREADS))
