"""NVIDIA's Parakeet TDT, converted from its safetensors and run without PyTorch."""

from typing import TYPE_CHECKING

from auricle.models.checkpoints import Checkpoint
from auricle.options import Precision

if TYPE_CHECKING:
    from auricle.asr.protocol import Recogniser

REPOSITORY = "nvidia/parakeet-tdt-0.6b-v3"
SHORT_NAMES = {"parakeet": REPOSITORY}
REVISIONS = {REPOSITORY: "541d1f99c6b0c3cd0b11a95167540bb8edefd82b"}

LANGUAGES = frozenset(
    "bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk".split()  # noqa: SIM905
)


def open_recogniser(
    checkpoint: Checkpoint, precision: Precision, provider: str | None
) -> "Recogniser":
    """Open a Parakeet. Its code is imported only now, so that looking up a name costs little."""
    from auricle.asr.parakeet.model import Parakeet
    from auricle.asr.parakeet.recogniser import ParakeetRecogniser

    return ParakeetRecogniser(Parakeet(checkpoint, precision, provider))
