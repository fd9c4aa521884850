"""The recogniser's features, tokens and batches, and its WER, for its task and its study alike."""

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
class SpecAugment:
    """SpecAugment. The defaults are those of ESPnet's recipe for 100 hours of LibriSpeech."""

    warp: int = 5
    bands: int = 27
    band_masks: int = 2
    time_share: float = 0.05
    time_masks: int = 5

    def __call__(self, rng: Generator, features: Floats) -> Floats:
        """A copy of (frames, bands) features, warped in time, with some bands and frames zeroed."""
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


class Vocabulary:
    """The recogniser's tokens: characters, or `pieces` byte-pair units. Token 0 is the blank."""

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
        """The token ids of a text, without characters that the training texts lack."""
        return torch.tensor([n for n in self._tokenizer.encode(text).ids if n], dtype=torch.long)


def detokenize(tokens: Sequence[int], units: Sequence[str]) -> str:
    """The text of token ids, where `units` gives the string of each id."""
    return " ".join("".join(units[n] for n in tokens).replace(_SPACE, " ").split())


class Batch(NamedTuple):
    """Features (batch, frames, 80), their padding mask (batch, frames), and each text's tokens."""

    features: Tensor
    padding: Tensor
    texts: list[Tensor]


def features_of(samples: Floats) -> Floats:
    """Log-mel features, (frames of 10 ms, 80). Their mean stays, as it is part of a voice."""
    return 3 * log_mel(at_standard_level(samples), BANDS, max(len(samples), 1600)).T


class Utterances:
    """One part of a corpus, in fixed batches of like length that hold about `seconds` each."""

    def __init__(
        self, items: Sequence[Item], vocabulary: Vocabulary, seconds: float = 30.0
    ) -> None:
        self.items, self.vocabulary, self.clips = items, vocabulary, clips_of(items)
        self.tokens = [vocabulary.tokens(item.label) for item in items]
        self.features = lru_cache(_KEPT_FEATURES)(self._features)
        lengths = np.array([len(clip.stored) / SAMPLE_RATE for clip in self.clips])
        if lengths.max(initial=0) > MAX_SECONDS:
            longest = items[int(lengths.argmax())].path
            raise OptionError(f"{longest}: longer than the limit of {MAX_SECONDS} s; cut it up")
        order = np.argsort(lengths, kind="stable")
        groups = lengths[order].cumsum() // seconds
        self.batches = np.split(order, np.flatnonzero(np.diff(groups)) + 1)

    def batch(
        self, number: int, rng: Generator | None = None, masking: SpecAugment | None = None
    ) -> Batch:
        """The batch of that number; with `rng`, at one of three speeds and masked, for training."""
        members = self.batches[number].tolist()
        speed = 1.0 if rng is None else SPEEDS[rng.integers(len(SPEEDS))]
        clips = [self.features(member, speed) for member in members]
        if rng and masking:
            clips = [masking(rng, clip) for clip in clips]
        return Batch(*padded(clips), [self.tokens[member] for member in members])

    def samples(self, number: int, speed: float = 1.0) -> Floats:
        """The samples of one clip, played `speed` times as fast."""
        samples = self.clips[number].samples()
        return samples if speed == 1 else augment.DIRECT.apply(samples, speed)

    def _features(self, number: int, speed: float) -> Floats:
        return features_of(self.samples(number, speed))


@torch.no_grad()
def word_error_rate(model: HybridRecogniser, part: Utterances, beam: int | None = None) -> float:
    """The WER, from 0 up, by joint search with `beam` or else by greedy CTC, on the raw texts."""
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
            found.append(detokenize(tokens, part.vocabulary.units))
    return word_errors(references, found, "none").rate


def aligned_tokens(scores: Tensor, tokens: Tensor) -> Tensor:
    """The likeliest token of each frame, given CTC's (time, tokens) scores and the true text."""
    with torch.enable_grad():
        logits = scores.detach().clone().requires_grad_()
        frames, length = torch.tensor([len(logits), len(tokens)])
        loss = functional.ctc_loss(logits.log_softmax(-1), tokens, frames, length, reduction="sum")
        # CTC's gradient is the prediction less the share of the text's paths through each token.
        return (logits.softmax(-1) - torch.autograd.grad(loss, logits)[0]).argmax(-1)
