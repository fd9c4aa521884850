"""What each head of a frozen encoder holds: the speaker, the channel or the content."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import uniform_filter1d
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.manifold import TSNE
from torch import Tensor

from auricle.base.arrays import Bools, Floats, Ints, unit
from auricle.lab.batching import padded
from auricle.lab.studies.disentangle.data import ThroughChannels
from auricle.lab.studies.disentangle.plan import SMOOTHED_FRAMES
from auricle.lab.studies.results import Figures
from auricle.lab.tasks.recogniser.data import Utterances, aligned_tokens
from auricle.lab.tasks.recogniser.whisper import SlowHeadWhisper
from auricle.nn.disentangle import DisentangledLayer, head_statistics
from auricle.nn.hybrid import BLANK, HybridRecogniser

_MOST_POINTS = 160
Model = HybridRecogniser | SlowHeadWhisper


class Activations(NamedTuple):
    """What the encoder computes for one clip: its heads, its layers' inputs and its states."""

    heads: Floats
    """(layers, heads, time, size)"""
    inputs: Floats
    """(layers, time, width)"""
    states: Tensor


class Head(NamedTuple):
    """One attention head of the encoder, perhaps with its output smoothed over time."""

    layer: int
    head: int = -1
    smoothed: bool = False

    def of(self, activations: Activations) -> Floats:
        """(time, size): this head's output for a clip."""
        frames: Floats = activations.heads[self.layer, self.head]
        return uniform_filter1d(frames, SMOOTHED_FRAMES, axis=0) if self.smoothed else frames


@torch.no_grad()
def encode_clips(model: Model, clips: Sequence[Floats]) -> Iterator[Activations]:
    """Run the encoder on the (frames, 80) features of each clip."""
    device = next(model.parameters()).device
    for clip in clips:
        encoded = model.encode(*(x.to(device) for x in padded([clip])))
        heads, inputs = (torch.cat(x).cpu().numpy() for x in (encoded.heads, encoded.inputs))
        yield Activations(heads, inputs, encoded.states[0])


def encode_part(model: Model, part: Utterances) -> Iterator[Activations]:
    """Run the encoder on every clip of a part."""
    return encode_clips(model, [part.features(number, 1.0) for number in range(len(part.items))])


@torch.no_grad()
def statistics(model: Model, part: Utterances) -> dict[str, Floats]:
    """Each of `HeadStatistics` as (layers, heads), over the batch of the longest clips."""
    device, found = next(model.parameters()).device, []
    encoded = model.encode(*(x.to(device) for x in part.batch(-1)[:2]))
    for layer, x, heads in zip(model.layers, encoded.inputs, encoded.heads, strict=True):
        assert isinstance(layer, DisentangledLayer)
        weights = layer.attention.weights(layer.attention_norm(x), encoded.padding)
        pairs = zip(heads.unbind(1), weights.unbind(1), strict=True)
        found.append([asdict(head_statistics(*pair, encoded.padding)) for pair in pairs])
    return {name: np.array([[x[name] for x in row] for row in found]) for name in found[0][0]}


class FrameProbes:
    """The same linear probe for the speaker and the character, fitted on every other clip."""

    def __init__(self, model: HybridRecogniser, part: Utterances) -> None:
        self._activations = list(encode_part(model, part))
        lengths = [len(activations.states) for activations in self._activations]
        self._speakers = np.repeat(_speakers(part), lengths)
        self._fitted = np.repeat(np.arange(len(lengths)) % 2 == 0, lengths)
        pairs = zip(self._activations, part.tokens, strict=True)
        self._tokens = np.concatenate(
            [aligned_tokens(model.ctc_scores(x.states).cpu(), text) for x, text in pairs]
        )

    def __call__(self, head: Head) -> tuple[float, float]:
        """The accuracy of the speaker probe and of the character probe on a head's frames."""
        frames, said = (
            np.concatenate([head.of(x) for x in self._activations]),
            self._tokens != BLANK,
        )
        return (
            _accuracy(frames, self._speakers, self._fitted),
            _accuracy(frames[said], self._tokens[said], self._fitted[said]),
        )


class ChannelTest:
    """Tests whether a head's mean over a clip tells its speaker or its channel."""

    def __init__(self, model: Model, part: ThroughChannels) -> None:
        means = np.array(
            [activations.heads.mean(axis=2) for activations in encode_part(model, part)]
        )
        self._means, self._speakers = means - means.mean(axis=0), _speakers(part)
        self._channels = np.unique(part.channels, return_inverse=True)[1]
        self._clips = np.arange(len(means)) % (self._channels == 0).sum()

    def __call__(self, head: Head) -> Figures:
        """The mean cosines between kinds of pair, and the accuracy of both probes."""
        vectors, fitted = self._means[:, head.layer, head.head], self._clips % 2 == 0
        cosines = unit(vectors) @ unit(vectors).T
        clip, speaker, channel = (
            np.equal.outer(x, x) for x in (self._clips, self._speakers, self._channels)
        )
        return {
            "same_clip": float(cosines[clip & ~channel].mean()),
            "same_speaker": float(cosines[speaker & ~clip & ~channel].mean()),
            "same_channel": float(cosines[~speaker & channel].mean()),
            "speaker_accuracy": _accuracy(vectors, self._speakers, fitted),
            "channel_accuracy": _accuracy(vectors, self._channels, fitted),
        }

    def maps(self, layer: int) -> Figures:
        """A t-SNE map of each head of a layer, with each point's speaker and channel."""
        kept = np.random.default_rng(0).permutation(len(self._means))[:_MOST_POINTS]
        tsne = TSNE(perplexity=min(20, len(kept) / 4), metric="cosine", random_state=0)
        heads = self._means[kept, layer].swapaxes(0, 1)
        return {
            "points": [tsne.fit_transform(x).astype(float).round(1).tolist() for x in heads],
            "speaker": self._speakers[kept].tolist(),
            "channel": self._channels[kept].tolist(),
        }


def _speakers(part: Utterances) -> Ints:
    return np.unique([item.speaker for item in part.items], return_inverse=True)[1]


def _accuracy(vectors: Floats, labels: Ints, fitted: Bools) -> float:
    if len(known := np.unique(labels[fitted])) < 2 or fitted.sum() <= len(known):
        return 0.0
    probe = LinearDiscriminantAnalysis().fit(vectors[fitted].astype(float), labels[fitted])
    return float(probe.score(vectors[~fitted], labels[~fitted]))
