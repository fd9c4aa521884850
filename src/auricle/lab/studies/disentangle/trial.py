"""One run: train a recogniser, and put it through every test."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.lr_scheduler import LambdaLR

from auricle.evaluation.words import word_errors
from auricle.lab.optimisers import MuonWithAdamW
from auricle.lab.studies.disentangle import probes
from auricle.lab.studies.disentangle.data import TRAINING_CHANNELS, Data
from auricle.lab.studies.disentangle.diarizing import always_active, train_and_score
from auricle.lab.studies.disentangle.mixtures import Mixture
from auricle.lab.studies.disentangle.plan import (
    CHANNEL,
    PENALISED,
    PLAIN,
    TENFOLD,
    Settings,
    WhisperSettings,
)
from auricle.lab.studies.disentangle.probes import Head
from auricle.lab.studies.fitting import fit, fit_steps, tenths
from auricle.lab.studies.machine import has_bfloat16
from auricle.lab.studies.results import Figures
from auricle.lab.tasks.recogniser.data import word_error_rate
from auricle.lab.tasks.recogniser.whisper import SlowHeadWhisper
from auricle.nn.activity import ActivityDecoder, EndToEndDiarizer, LinearDiarizer
from auricle.nn.disentangle import DisentangledLayer
from auricle.nn.hybrid import HybridRecogniser

# A lone linear layer takes larger steps than attention can.
_FROZEN_RATE_FACTOR = 10
_CHANNEL_WEIGHT = 0.1


class Trials:
    """Trains and tests the study's arms on one set of data."""

    def __init__(self, data: Data, settings: Settings, device: str) -> None:
        self._data, self._settings, self._device = data, settings, device

    def recogniser(self, arm: str, constrained: Sequence[int], seed: int) -> Figures:
        """Train a recogniser with the penalty on the `constrained` layers, and test it."""
        settings, data = self._settings, self._data
        torch.manual_seed(seed)
        if isinstance(settings, WhisperSettings):
            return self._fine_tuned(settings, arm, constrained, seed)
        model = HybridRecogniser(
            len(data.vocabulary.units), settings.size, constrained, settings.penalty
        ).to(self._device)
        figures: Figures = {**self._train(model, seed, follows_channel=arm == CHANNEL)}
        heads = self._heads(model, arm)
        return {
            **figures,
            **self._words(model),
            **self._probes(model, heads),
            **self._channels(model, heads, pictures=seed == 0 and arm in (PLAIN, PENALISED)),
            **self._diarizers(model, heads, seed),
        }

    def benchmark(self, seed: int) -> Figures:
        """Train the end-to-end diarizer on each condition. Each figure is a list over those."""
        figures: Figures = {}
        for parts in self._data.mixtures.values():
            torch.manual_seed(seed)
            model = EndToEndDiarizer(self._settings.size.bands, 2, *self._settings.benchmark_size)
            found = train_and_score(model.to(self._device), parts, self._settings.benchmark, seed)
            found |= {f"always_{n}": always_active(parts["unseen"], n) for n in (1, 2)}
            for name, value in found.items():
                figures.setdefault(name, []).append(value)
        return figures

    def _fine_tuned(
        self, settings: WhisperSettings, arm: str, constrained: Sequence[int], seed: int
    ) -> Figures:
        """Fine-tune a Whisper, and test its last weights for words and for the speaker."""
        device, train, budget = self._device, self._data.train, settings.recognition
        penalty = settings.penalty * (10 if arm == TENFOLD else 1)
        model = SlowHeadWhisper(settings.model, constrained, penalty, bfloat16=has_bfloat16(device))
        model.to(device).hasten_last_heads(settings.head_rate_factor)
        rng, count = np.random.default_rng(seed), len(train.batches)
        order = np.concatenate([rng.permutation(count) for _ in range(budget.epochs)])

        def loss(step: int) -> Tensor:
            features, padding, _ = train.batch(order[step], rng, settings.masking)
            texts = [train.items[n].label for n in train.batches[order[step]]]
            return model.loss(features.to(device), padding.to(device), texts)

        losses = fit_steps(model, len(order), loss, budget.scheduler(budget.adamw(model), count))
        (test,), heads = self._data.tests.values(), self._heads(model, arm)
        batches = (test.batch(number)[:2] for number in range(len(test.batches)))
        found = [text for x in batches for text in model.transcribe(*(y.to(device) for y in x))]
        said = [test.items[n].label for n in np.concatenate(test.batches)]
        return {
            "training_loss": tenths(losses),
            "wer": word_errors(said, found, "english").rate,
            **self._channels(model, heads, pictures=seed == 0 and arm != TENFOLD),
            **self._diarizers(model, heads, seed),
        }

    def _heads(self, model: probes.Model, arm: str) -> dict[str, Head]:
        """The slow head, and in a model without the penalty, the controls."""
        heads = {"slow": Head(max(model.constrained, default=len(model.layers) - 1))}
        if arm == PLAIN:
            steps = probes.statistics(model, self._data.valid)["relative_step"]
            heads["slowest"] = Head(*divmod(int(steps.argmin()), steps.shape[1]))
            heads["smoothed"] = heads["slow"]._replace(smoothed=True)
        return heads

    def _train(
        self, model: HybridRecogniser, seed: int, *, follows_channel: bool
    ) -> dict[str, list[float]]:
        settings, data, device = self._settings, self._data, self._device
        part = data.train_through_channels if follows_channel else data.train
        channel_classifier = nn.Linear(
            settings.size.width // settings.size.heads, TRAINING_CHANNELS
        ).to(device)
        both, budget = nn.ModuleList([model, channel_classifier]), settings.recognition

        def loss(number: Tensor, rng: np.random.Generator) -> Tensor:
            features, padding, texts = part.batch(int(number), rng, settings.masking)
            encoded = model.encode(features.to(device), padding.to(device))
            total = model.losses(encoded, [text.to(device) for text in texts]).total()
            if follows_channel:
                channels = data.train_through_channels.channels[part.batches[int(number)]]
                wanted = torch.tensor(channels, device=device)[:, None].expand_as(encoded.padding)
                logits = channel_classifier(encoded.heads[-1][:, -1])[~encoded.padding]
                wrong = functional.cross_entropy(logits, wanted[~encoded.padding], reduction="sum")
                total = total + _CHANNEL_WEIGHT * wrong / len(texts)
            return total

        return fit(
            both,
            budget,
            len(part.batches),
            seed,
            loss,
            lambda: -word_error_rate(model, data.valid),
            scheduler=self._scheduler(both, len(part.batches)),
            averaged=settings.averaged,
        )

    def _scheduler(self, model: nn.Module, examples: int) -> LambdaLR:
        """AdamW and the paper's inverse root if the settings have a warm-up, or else Muon."""
        budget, warmup = self._settings.recognition, self._settings.warmup
        if not warmup:
            matrices = [weight for weight in model.parameters() if weight.ndim > 1]
            others = [weight for weight in model.parameters() if weight.ndim <= 1]
            muon = MuonWithAdamW(matrices, others, budget.rate, budget.weight_decay)
            return budget.scheduler(muon, examples)

        def inverse_root(step: int) -> float:
            share = (step + 1) / warmup
            return float(min(share, share**-0.5))

        return LambdaLR(budget.adamw(model), inverse_root)

    def _words(self, model: HybridRecogniser) -> Figures:
        tests, beam = self._data.tests, self._settings.beam
        words = [sum(len(item.label.split()) for item in part.items) for part in tests.values()]
        joint = {name: word_error_rate(model, part, beam) for name, part in tests.items()}
        greedy = [word_error_rate(model, part) for part in tests.values()]
        return {
            "wer": float(np.average(list(joint.values()), weights=words)),
            "wer_greedy": float(np.average(greedy, weights=words)),
            "wer_by_subset": joint,
        }

    def _probes(self, model: HybridRecogniser, heads: Mapping[str, Head]) -> Figures:
        frames, size = probes.FrameProbes(model, self._data.probed), self._settings.size
        grid = np.array(
            [[frames(Head(n, h)) for h in range(size.heads)] for n in range(size.layers)]
        )
        return {
            "speaker_probe": grid[..., 0].tolist(),
            "content_probe": grid[..., 1].tolist(),
            **{f"{name} probes": list(frames(head)) for name, head in heads.items()},
        }

    def _channels(self, model: probes.Model, heads: Mapping[str, Head], pictures: bool) -> Figures:
        channels = probes.ChannelTest(model, self._data.probed_through_channels)
        statistics = probes.statistics(model, self._data.probed)
        figures: Figures = {name: x.tolist() for name, x in statistics.items()}
        for name, head in heads.items():
            figures |= {f"{name} {figure}": value for figure, value in channels(head).items()}
        return figures | ({"maps": channels.maps(heads["slow"].layer)} if pictures else {})

    def _diarizers(self, model: probes.Model, heads: Mapping[str, Head], seed: int) -> Figures:
        """Train diarizers on the model's heads. Each figure is a list over the conditions."""
        budget, number = self._settings.diarization, heads["slow"].layer
        frozen_budget = replace(budget, rate=budget.rate * _FROZEN_RATE_FACTOR)
        layer, penalty = model.layers[number], model.penalty * bool(model.constrained)
        assert isinstance(layer, DisentangledLayer)
        figures = defaultdict(list)
        for parts in self._data.mixtures.values():
            inputs: dict[str, dict[str, list[Mixture]]] = defaultdict(lambda: defaultdict(list))
            for part, mixtures in parts.items():
                clips = [mixture.features for mixture in mixtures]
                for activations, (_, activity) in zip(
                    probes.encode_clips(model, clips), mixtures, strict=True
                ):
                    if isinstance(model, HybridRecogniser):
                        below = activations.inputs[number].copy()
                        inputs["unfrozen"][part].append(Mixture(below, activity))
                    for name, head in heads.items():
                        inputs[name][part].append(Mixture(head.of(activations).copy(), activity))
            for name, given in inputs.items():
                torch.manual_seed(seed)
                if name == "unfrozen":
                    tuned = LinearDiarizer(deepcopy(layer)).to(self._device)
                    found = train_and_score(tuned, given, budget, seed, penalty)
                else:
                    linear = ActivityDecoder(given["train"][0].features.shape[1]).to(self._device)
                    found = train_and_score(linear, given, frozen_budget, seed)
                for figure, value in found.items():
                    figures[f"{name} {figure}"].append(value)
        return figures
