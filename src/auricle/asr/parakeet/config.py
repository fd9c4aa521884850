"""The shape of a Parakeet checkpoint, and the settings of its features."""

from dataclasses import dataclass
from typing import Self

from auricle.errors import ModelError
from auricle.models.checkpoints import Checkpoint

SUBSAMPLING = 8
"""The frames of features that make one of the encoder's."""
FRAME_SECONDS = 0.08
"""The time from one of the encoder's frames to the next."""
MAX_FRAMES = 376
"""The longest input of the encoder, 30 s. Its table of relative positions ends there."""
# The only values that the graphs are built for.
_FIXED = {"hidden_act": "relu"}
_FIXED_IN_ENCODER = {
    "hidden_act": "silu",
    "subsampler_hidden_act": "relu",
    "subsampling_factor": SUBSAMPLING,
    "subsampling_conv_kernel_size": 3,
    "subsampling_conv_stride": 2,
}


@dataclass(frozen=True)
class ParakeetConfig:
    """What config.json says."""

    mel_bands: int
    width: int
    layers: int
    heads: int
    scales_input: bool
    decoder_width: int
    decoder_layers: int
    vocabulary: int
    """The number of tokens, with the blank."""
    blank: int
    durations: tuple[int, ...]
    """The numbers of frames by which a step may move on."""
    max_symbols: int
    """The most tokens on one frame."""

    @classmethod
    def read(cls, checkpoint: Checkpoint) -> Self:
        """Raises `ModelError` for a variant that the graphs cannot run."""
        model, where = checkpoint.json("config.json"), checkpoint.folder / "config.json"
        try:
            encoder = model["encoder_config"]
            grouped = {"num_key_value_heads": encoder["num_attention_heads"]}
            for part, fixed in ((model, _FIXED), (encoder, _FIXED_IN_ENCODER | grouped)):
                for key, value in fixed.items():
                    if part.get(key, value) != value:
                        raise ModelError(f"{where}: {key} must be {value}, not {part[key]}")
            return cls(
                mel_bands=int(encoder["num_mel_bins"]),
                width=int(encoder["hidden_size"]),
                layers=int(encoder["num_hidden_layers"]),
                heads=int(encoder["num_attention_heads"]),
                scales_input=bool(encoder["scale_input"]),
                decoder_width=int(model["decoder_hidden_size"]),
                decoder_layers=int(model["num_decoder_layers"]),
                vocabulary=int(model["vocab_size"]),
                blank=int(model["blank_token_id"]),
                durations=tuple(map(int, model["durations"])),
                max_symbols=int(model["max_symbols_per_step"]),
            )
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{where}: a setting is missing or malformed: {error}") from error
