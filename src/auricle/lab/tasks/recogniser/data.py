"""What the paper's recogniser is trained and scored on, for its task and its study alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from torch import Tensor
from torch.nn import functional

from auricle.audio.levels import at_standard_level
from auricle.audio.spectra import SAMPLE_RATE, log_mel
from auricle.base.arrays import Floats
from auricle.errors import OptionError
from auricle.evaluation.words import word_errors
from auricle.lab import augment
from auricle.lab.batching import padded
from auricle.lab.corpora.labelled.items import Item, clips_of
from auricle.nn.hybrid import HybridRecogniser
from auricle.nn.joint_search import greedy_ctc, joint_search

BANDS = 80
MAX_SECONDS = 120
SPEEDS = (0.9, 1.0, 1.1)
_SPACE = "▁"
_KEPT_FEATURES = 4096


@dataclass(frozen=True)
class Masking:
    """SpecAugment. The defaults are those of ESPnet's recipe for 100 hours of LibriSpeech."""

    warp: int = 5
    bands: int = 27
    band_masks: int = 2
    time_share: float = 0.05
    time_masks: int = 5

    def __call__(self, rng: Generator, features: Floats) -> Floats:
        frames = len(features)
        if frames > 4 * self.warp > 0:
            centre = int(rng.integers(2 * self.warp, frames - 2 * self.warp + 1))
            moved = centre + int(rng.integers(-self.warp, self.warp + 1))
            places = np.interp(np.arange(frames), [0, moved, frames - 1], [0, centre, frames - 1])
            features = features[places.round().astype(int)]
        features = features.copy()
        for view, count, widest in (
            (features.T, self.band_masks, self.bands),
            (features, self.time_masks, int(self.time_share * frames)),
        ):
            for width in rng.integers(widest + 1, size=count):
                view[rng.integers(len(view) - width + 1) :][:width] = 0
        return features


class Spelling:
    """Characters, or with `pieces`, that many byte-pair units. Token 0 is the blank."""

    def __init__(self, texts: Sequence[str], pieces: int | None = None) -> None:
        self._tokenizer = Tokenizer(models.BPE())
        self._tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(_SPACE)
        trainer = trainers.BpeTrainer(
            vocab_size=pieces or 0, special_tokens=["<blank>"], show_progress=False
        )
        self._tokenizer.train_from_iterator(texts, trainer)
        numbers = self._tokenizer.get_vocab()
        self.units: list[str] = sorted(numbers, key=numbers.__getitem__)

    def tokens(self, text: str) -> Tensor:
        return torch.tensor([n for n in self._tokenizer.encode(text).ids if n], dtype=torch.long)


def spelled(tokens: Sequence[int], units: Sequence[str]) -> str:
    return " ".join("".join(units[n] for n in tokens).replace(_SPACE, " ").split())


class Batch(NamedTuple):
    features: Tensor
    padding: Tensor
    texts: list[Tensor]


def features_of(samples: Floats) -> Floats:
    """(frames of 10 ms, 80), near zero on average. No mean is removed: that is part of a voice."""
    return 3 * log_mel(at_standard_level(samples), BANDS, max(len(samples), 1600)).T


class Utterances:
    """One part of a corpus, in fixed batches of like length that hold about `seconds` each."""

    def __init__(self, items: Sequence[Item], spelling: Spelling, seconds: float = 30.0) -> None:
        self.items, self.spelling, self.clips = items, spelling, clips_of(items)
        self.tokens = [spelling.tokens(item.label) for item in items]
        self.features = lru_cache(_KEPT_FEATURES)(self._features)
        lengths = np.array([len(clip.stored) / SAMPLE_RATE for clip in self.clips])
        if lengths.max(initial=0) > MAX_SECONDS:
            longest = items[int(lengths.argmax())].path
            raise OptionError(f"{longest}: longer than the limit of {MAX_SECONDS} s; cut it up")
        order = np.argsort(lengths, kind="stable")
        groups = lengths[order].cumsum() // seconds
        self.batches = np.split(order, np.flatnonzero(np.diff(groups)) + 1)

    def batch(
        self, number: int, rng: Generator | None = None, masking: Masking | None = None
    ) -> Batch:
        """With `rng`, at one of three speeds and masked, as for training."""
        members = self.batches[number].tolist()
        speed = 1.0 if rng is None else SPEEDS[rng.integers(len(SPEEDS))]
        clips = [self.features(member, speed) for member in members]
        if rng and masking:
            clips = [masking(rng, clip) for clip in clips]
        return Batch(*padded(clips), [self.tokens[member] for member in members])

    def samples(self, number: int, speed: float = 1.0) -> Floats:
        samples = self.clips[number].samples()
        return samples if speed == 1 else augment.DIRECT.apply(samples, speed)

    def _features(self, number: int, speed: float) -> Floats:
        return features_of(self.samples(number, speed))


@torch.no_grad()
def word_error_rate(model: HybridRecogniser, part: Utterances, beam: int | None = None) -> float:
    """By the joint search with `beam`, or else by greedy CTC. The texts are not normalised."""
    device, references, found = next(model.parameters()).device, [], []
    for number, members in enumerate(part.batches):
        features, padding, _ = part.batch(number)
        encoded = model.encode(features.to(device), padding.to(device))
        for member, states, unused in zip(members, encoded.states, encoded.padding, strict=True):
            references.append(part.items[member].label)
            if beam:
                tokens = joint_search(model, states[~unused], beam)
            else:
                tokens = greedy_ctc(model.ctc_scores(states[~unused]))
            found.append(spelled(tokens, part.spelling.units))
    return word_errors(references, found, "none").rate


def aligned_tokens(scores: Tensor, tokens: Tensor) -> Tensor:
    """The likeliest token of each frame, given CTC's (time, tokens) scores and the true text."""
    with torch.enable_grad():
        logits = scores.detach().clone().requires_grad_()
        frames, length = torch.tensor([len(logits), len(tokens)])
        loss = functional.ctc_loss(logits.log_softmax(-1), tokens, frames, length, reduction="sum")
        # CTC's gradient is the prediction less the share of the text's paths through each token.
        return (logits.softmax(-1) - torch.autograd.grad(loss, logits)[0]).argmax(-1)
