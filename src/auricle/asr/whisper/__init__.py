"""OpenAI's Whisper, converted from its safetensors and run without PyTorch."""

from typing import TYPE_CHECKING

from auricle.models.checkpoints import Checkpoint
from auricle.options import Precision

if TYPE_CHECKING:
    from auricle.asr.protocol import Recogniser

_SIZES = ("tiny", "base", "small", "medium")
SHORT_NAMES = {
    **{name: f"openai/whisper-{name}" for size in _SIZES for name in (size, f"{size}.en")},
    **{name: f"openai/whisper-{name}" for name in ("large-v2", "large-v3", "large-v3-turbo")},
    "large": "openai/whisper-large-v3",
    "turbo": "openai/whisper-large-v3-turbo",
    **{
        name: f"distil-whisper/{name}"
        for name in ("distil-small.en", "distil-medium.en", "distil-large-v2", "distil-large-v3")
    },
}


def open_recogniser(
    checkpoint: Checkpoint, precision: Precision, provider: str | None
) -> "Recogniser":
    """Open a Whisper. Its code is imported only now, so that looking up a name costs little."""
    from auricle.asr.whisper.model import Whisper
    from auricle.asr.whisper.recogniser import WhisperRecogniser

    return WhisperRecogniser(Whisper(checkpoint, precision, provider))
