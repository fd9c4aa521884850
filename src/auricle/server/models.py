"""The models that the operator allows, and the names under which clients ask for them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from auricle.errors import OptionError
from auricle.options import ModelOptions
from auricle.pipeline.pipeline import Pipeline
from auricle.server.errors import RequestError

OPENAI_FILE_MODELS = (
    "whisper-1",
    "gpt-transcribe",
    "gpt-4o-transcribe",
    "gpt-4o-mini-transcribe",
    "gpt-4o-transcribe-diarize",
)
OPENAI_LIVE_MODELS = ("gpt-live-transcribe", "gpt-realtime-whisper")


class ServedModels:
    """A pipeline for each model. `options` has the usual one, and all else that they share.

    `others` are further models, and each of `aliases` is NAME=MODEL, which allows that model too.
    OpenAI's names stand for the usual model unless an alias says otherwise.
    """

    def __init__(
        self, options: ModelOptions, others: Sequence[str] = (), aliases: Sequence[str] = ()
    ) -> None:
        usual, pairs = os.fspath(options["model"]), [alias.partition("=") for alias in aliases]
        if wrong := [x for x in pairs if not (x[0] and x[2])]:
            raise OptionError(f"--alias takes NAME=MODEL, not {''.join(wrong[0])!r}")
        models = [usual, *others, *(model for _, _, model in pairs)]
        self._models: dict[str, str] = {}
        for name, model in [*((_name(x), x) for x in models), *(x[::2] for x in pairs)]:
            if self._models.setdefault(name, model) != model:
                raise OptionError(f"{name} would name both {self._models[name]} and {model}")
        for name in (*OPENAI_FILE_MODELS, *OPENAI_LIVE_MODELS):
            self._models.setdefault(name, usual)
        self._pipelines = {x: Pipeline(**options | {"model": x}) for x in dict.fromkeys(models)}
        self.usual = _name(usual)

    @property
    def names(self) -> list[str]:
        """All that a request may ask for, the usual one first."""
        return list(self._models)

    def load(self) -> None:
        """Download, convert and open every model."""
        for pipeline in self._pipelines.values():
            pipeline.prepare(emotion=True)

    def listed(self, name: str) -> str:
        """The one of `names` that a request means, which may add a date. Otherwise it gets 404."""
        for listed in (name or self.usual, re.sub(r"-\d{4}-\d\d-\d\d$", "", name)):
            if listed in self._models:
                return listed
        message = f"the model {name[:100]!r} is not served; use one of {', '.join(self.names)}"
        raise RequestError(404, message, "model_not_found", "model")

    def pipeline(self, name: str) -> Pipeline:
        """The pipeline that a request's `model` stands for."""
        return self._pipelines[self._models[self.listed(name)]]


def _name(model: str) -> str:
    """What clients see of a model, which is never a path."""
    return Path(model).resolve().name if Path(model).is_dir() else model
