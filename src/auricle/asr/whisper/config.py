"""The shape and decoding settings of a Whisper checkpoint."""

from dataclasses import dataclass
from typing import Self

from auricle.audio.spectra import SAMPLE_RATE
from auricle.errors import ModelError, warn
from auricle.models.checkpoints import GENERATION_CONFIG, Checkpoint

WINDOW_SECONDS = 30.0
WINDOW_SAMPLES = round(WINDOW_SECONDS * SAMPLE_RATE)
ENCODER_FRAMES = 1500
FRAME_SECONDS = 0.02
LAYER_FRAME_SAMPLES = 1280
"""The 80 ms over which the encoder's layers are averaged for a head."""
COARSE_FRAMES = ENCODER_FRAMES * LAYER_FRAME_SAMPLES // WINDOW_SAMPLES
"""The encoder's frames in those 80 ms."""
STEP_WINDOW_FRAMES, STEP_ENCODER_FRAMES = 5, 8
"""The shortest time that is whole in a window's frames and in the encoder's: 160 ms."""


@dataclass(frozen=True)
class WhisperConfig:
    """What config.json and generation_config.json say."""

    mel_bands: int
    width: int
    encoder_layers: int
    encoder_heads: int
    decoder_layers: int
    decoder_heads: int
    vocabulary: int
    max_tokens: int
    multilingual: bool
    alignment_heads: tuple[tuple[int, int], ...]
    """The (layer, head) pairs of the decoder whose cross-attention follows the speech."""
    suppressed: tuple[int, ...]

    @classmethod
    def read(cls, checkpoint: Checkpoint) -> Self:
        """Raises `ModelError` for a variant that the graphs cannot run."""
        model = checkpoint.json("config.json")
        settings = model | checkpoint.json(GENERATION_CONFIG, required=False)
        where = checkpoint.folder / "config.json"
        standard = {"max_source_positions": ENCODER_FRAMES, "activation_function": "gelu"}
        for key, value in standard.items():
            if model.get(key, value) != value:
                raise ModelError(f"{where}: {key} must be {value}, not {model[key]}")
        if not (checkpoint.folder / GENERATION_CONFIG).exists():
            warn(
                f"{checkpoint.repository or checkpoint.folder} has no {GENERATION_CONFIG}, so the "
                "heads that give word times are guessed, and the times are rougher"
            )
        try:
            layers, heads = int(model["decoder_layers"]), int(model["decoder_attention_heads"])
            # A distilled model may still list the heads of its teacher.
            listed = [
                (layer, head)
                for layer, head in settings.get("alignment_heads") or []
                if layer < layers and head < heads
            ]
            upper_half = [(i, head) for i in range(layers // 2, layers) for head in range(heads)]
            return cls(
                mel_bands=int(model["num_mel_bins"]),
                width=int(model["d_model"]),
                encoder_layers=int(model["encoder_layers"]),
                encoder_heads=int(model["encoder_attention_heads"]),
                decoder_layers=layers,
                decoder_heads=heads,
                vocabulary=int(model["vocab_size"]),
                max_tokens=int(model["max_target_positions"]),
                multilingual=bool(settings.get("is_multilingual", model["vocab_size"] >= 51865)),
                alignment_heads=tuple(sorted(listed or upper_half)),
                suppressed=tuple(settings.get("suppress_tokens") or ()),
            )
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"{where}: a setting is missing or malformed: {error}") from error
