"""Which recognisers a model's name stands for, above all `auto`, and opening them when needed."""

import os
import threading
from dataclasses import dataclass
from pathlib import Path

from auricle.asr import parakeet
from auricle.asr.protocol import Recogniser
from auricle.asr.registry import open_recogniser, short_names
from auricle.errors import ModelError
from auricle.options import AUTO, PathLike, Precision, TranscribeOptions
from auricle.runtime.encoders import Encoder

DETECTOR, FALLBACK = "base", "small"
"""The Whisper that tells the language for a model that cannot, and the one that `auto` takes for
what Parakeet cannot do."""
_LIGHTER = "or take the much smaller --model base"
_ADVICE = {
    AUTO: f"with a connection run: auricle download; {_LIGHTER}",
    FALLBACK: (
        "it is needed for what Parakeet cannot do, so with a connection run: auricle download "
        f"{FALLBACK}; {_LIGHTER}"
    ),
}


class NeededModelError(ModelError):
    """A model that only some recordings need cannot be had."""


class LazyRecogniser:
    """A recogniser that is downloaded, converted and opened at its first use, from any thread.

    `advice` says how to go on if that fails, and `error` is what is then raised.
    """

    def __init__(
        self,
        model: PathLike,
        precision: Precision,
        provider: str | None = None,
        advice: str | None = None,
        error: type[ModelError] = ModelError,
    ) -> None:
        self._model, self._precision, self._provider = model, precision, provider
        self._advice, self._error = advice, error
        self._opened: Recogniser | None = None
        self._opening = threading.Lock()

    @property
    def name(self) -> str:
        """Its id on the hub, or the name of its folder without the path."""
        model = short_names().get(self._model) if isinstance(self._model, str) else None
        folder = Path(self._model).expanduser()
        return model or (folder.resolve().name if folder.is_dir() else os.fspath(self._model))

    def open(self) -> Recogniser:
        """The recogniser. Raises `ModelError` if it cannot be had."""
        with self._opening:
            try:
                self._opened = self._opened or open_recogniser(
                    self._model, self._precision, self._provider, self._advice
                )
            except ModelError as error:
                if self._advice is None:
                    raise
                cause = str(error).removesuffix(f"; {self._advice}")
                raise self._error(f"{cause}; {self._advice}") from error
        return self._opened


@dataclass(frozen=True)
class Recognisers:
    """The models that one recording may need."""

    main: LazyRecogniser
    detector: LazyRecogniser | None = None
    """Tells the language by the sound, if `main` cannot be told it. It also mends English."""
    fallback: LazyRecogniser | None = None
    """Takes the speech that `main` cannot."""


class ModelChoice:
    """The option `model` of a pipeline, with every recogniser that it may come to."""

    def __init__(self, model: PathLike, precision: Precision, provider: str | None) -> None:
        self.is_auto = model == AUTO
        self.detector = LazyRecogniser(DETECTOR, "int8")
        self._fallback = LazyRecogniser(
            FALLBACK, precision, provider, _ADVICE[FALLBACK], NeededModelError
        )
        self._named = (
            LazyRecogniser("parakeet", precision, provider, _ADVICE[AUTO])
            if self.is_auto
            else LazyRecogniser(model, precision, provider)
        )

    def for_options(self, options: TranscribeOptions) -> Recognisers:
        """The recognisers for a recording with this task and these languages."""
        if not self.is_auto:
            return Recognisers(self._named, self.detector)
        asked = set(options["language"].split(",")) if options["language"] else None
        if options["task"] == "translate" or (asked and asked.isdisjoint(parakeet.LANGUAGES)):
            return Recognisers(self._fallback)
        return Recognisers(self._named, self.detector, self._fallback)

    def encoder_with(self, weights_hash: str) -> Encoder | None:
        """The encoder with these weights, if it is the named model's or the detector's."""
        encoder = None if self.is_auto else self._named.open().encoder
        if encoder is None:
            encoder = self.detector.open().encoder
        return encoder if encoder and encoder.weights_hash == weights_hash else None
