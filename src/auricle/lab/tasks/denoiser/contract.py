"""What a denoiser's ONNX file says of itself, so that a program in any language can run it."""

import onnx

from auricle.audio.spectra import SAMPLE_RATE
from auricle.denoising.network import BINS

_NAMES = ("magnitudes", "state", "gains", "next_state")


def add_contract(model: onnx.ModelProto, *, causal: bool) -> None:
    """Name the graph's inputs, outputs and axes, and state how its frames are made."""
    ends = [*model.graph.input, *model.graph.output]
    names = {end.name: name for end, name in zip(ends, _NAMES, strict=True)}
    for node in model.graph.node:
        for values in (node.input, node.output):
            values[:] = [names.get(name, name) for name in values]
    for end in ends:
        end.name, axes = names[end.name], end.type.tensor_type.shape.dim
        for axis, name in zip(axes[:-1], ("channels", "frames"), strict=False):
            axis.dim_param = name
    facts = {
        "sample_rate": SAMPLE_RATE,
        "frame_length": 2 * (BINS - 1),
        "hop_length": BINS - 1,
        "window": "sin(pi * n / frame_length)",
        "scaling": "abs(rfft(window * frame)) / sqrt(frame_length)",
        "causal": str(causal).lower(),
    }
    onnx.helper.set_model_props(model, {name: str(value) for name, value in facts.items()})
