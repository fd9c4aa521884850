"""Who said what, when and how: offline, on a plain CPU.

>>> import auricle
>>> for segment in auricle.transcribe("interview.mp3").segments:
...     print(segment.speaker, segment.text)
"""

import os
from importlib import import_module

TYPE_CHECKING = False  # Importing typing takes long enough for a Ctrl-C to land in it.

if TYPE_CHECKING:
    from auricle import editing, formats
    from auricle.api import align, classify, denoise, diarize, emotion, transcribe
    from auricle.classification.detector import Detector
    from auricle.classification.events import Event
    from auricle.denoising.denoiser import Audio, Denoiser
    from auricle.denoising.stream import StreamingDenoiser
    from auricle.diarization.voices import Voice, VoiceStore
    from auricle.errors import AuricleError, AuricleWarning
    from auricle.pipeline.classifier import Classifier
    from auricle.pipeline.pipeline import Pipeline
    from auricle.transcript import Classification, Segment, Transcript, Turn, Word

# ONNX Runtime reports to Microsoft from the moment it is imported, unless this is set by then.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.1.0"
__all__ = [
    "Audio",
    "AuricleError",
    "AuricleWarning",
    "Classification",
    "Classifier",
    "Denoiser",
    "Detector",
    "Event",
    "Pipeline",
    "Segment",
    "StreamingDenoiser",
    "Transcript",
    "Turn",
    "Voice",
    "VoiceStore",
    "Word",
    "align",
    "classify",
    "denoise",
    "diarize",
    "editing",
    "emotion",
    "formats",
    "transcribe",
]
# From the lightest to the heaviest, so that a name costs no more than it must.
_HOMES = (
    "errors",
    "transcript",
    "diarization.voices",
    "denoising.stream",
    "denoising.denoiser",
    "classification.detector",
    "pipeline.classifier",
    "pipeline.pipeline",
    "api",
)


def __getattr__(name: str) -> object:
    """Import on first use, so that `auricle.nn` and `--help` do not load ONNX Runtime."""
    if name in ("editing", "formats"):
        return import_module(f"auricle.{name}")
    if name in __all__:
        for home in _HOMES:
            if hasattr(module := import_module(f"auricle.{home}"), name):
                return getattr(module, name)
    raise AttributeError(f"module 'auricle' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
