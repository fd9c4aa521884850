"""A labelled corpus as standardised features, and a model's scores on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from auricle.base.arrays import Floats
from auricle.classification.features import band_powers, log_bands, with_deltas
from auricle.errors import OptionError
from auricle.evaluation.classes import class_scores, vote
from auricle.lab.batching import padded
from auricle.lab.corpora.labelled import Item, Parts, clips_of

_SCORED_AT_ONCE = 64


@dataclass(frozen=True)
class Part:
    """One part of the corpus: each clip's features (frames, 78), class number and speaker."""

    clips: list[Floats]
    labels: Tensor
    speakers: list[str]


class Data:
    """The corpus's three parts, standardised by the training part.

    Scoring takes the first `longest` frames of a clip. With `voted`, each speaker counts once.
    """

    def __init__(self, parts: Parts, longest: int, device: str, *, voted: bool) -> None:
        if empty := [name for name, items in parts._asdict().items() if not items]:
            raise OptionError(f"the study needs clips in the {empty[0]} part, and there are none")
        self.classes = sorted({item.label for item in parts.train})
        self._longest, self._device, self._voted = longest, device, voted
        self.train, self.valid, self.test = map(self._part, parts)
        frames = sum(map(len, self.train.clips))
        mean = sum(clip.sum(0, dtype=float) for clip in self.train.clips) / frames
        variance = sum(np.square(clip - mean).sum(0) for clip in self.train.clips) / frames
        for clip in self.train.clips + self.valid.clips + self.test.clips:
            clip[:] = (clip - mean) / np.sqrt(variance + 1e-6)

    def batch(self, numbers: Tensor, rng: np.random.Generator, frames: int) -> list[Tensor]:
        """Stretches of these training clips, their padding, and their labels."""
        clips = [self.train.clips[number] for number in numbers.tolist()]
        starts = rng.integers([max(len(clip) - frames, 0) + 1 for clip in clips])
        inputs = padded([clip[at : at + frames] for clip, at in zip(clips, starts, strict=True)])
        return [x.to(self._device) for x in (*inputs, self.train.labels[numbers])]

    @torch.no_grad()
    def logits(self, model: nn.Module, part: Part, dtype: torch.dtype = torch.float32) -> Tensor:
        """(clips, classes): the model's logits for a part, in the order of its clips."""
        order, found = torch.tensor([len(clip) for clip in part.clips]).argsort(), []
        for numbers in torch.split(order, _SCORED_AT_ONCE):
            x, padding = padded([part.clips[n][: self._longest] for n in numbers.tolist()])
            found.append(model(x.to(self._device, dtype), padding.to(self._device)).cpu())
        return torch.cat(found)[order.argsort()]

    def scores(self, model: nn.Module, part: Part) -> dict[str, float]:
        """The model's accuracies and F1 scores on a part, in percent."""
        true, predicted = part.labels.tolist(), self.logits(model, part).argmax(1).tolist()
        if self._voted:
            true, predicted = vote(true, part.speakers), vote(predicted, part.speakers)
        return class_scores(true, predicted).percent()

    def _part(self, items: Sequence[Item]) -> Part:
        return Part(
            [with_deltas(log_bands(band_powers(clip.samples()))) for clip in clips_of(items)],
            torch.tensor([self.classes.index(item.label) for item in items]),
            [item.speaker for item in items],
        )
