"""One run of the study: train an arm, then take every measurement on it."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.optim.lr_scheduler import LambdaLR

from auricle.audio.spectra import SAMPLE_RATE
from auricle.evaluation.quality import METRICS, scores
from auricle.lab.studies.fitting import fit_steps, muon, tenths
from auricle.lab.studies.positions.data import Data
from auricle.lab.studies.positions.network import StrongEnhancer
from auricle.lab.studies.positions.plan import (
    DISTANCE_ONLY,
    SLOPE_FACTORS,
    WINDOW,
    WINDOW_FRAMES,
    Arm,
    Settings,
    StrongSettings,
)
from auricle.lab.studies.results import Figures
from auricle.nn.enhancement import power, stft
from auricle.nn.enhancer import Enhancer, EnhancerLayer, paper_optimiser
from auricle.nn.positions import LearnLin, Positions

_CLIP_VALUE = 1.0  # The paper's limit on each element of the gradient.
_QUICK_METRICS = ("pesq", "si_sdr")
_FRAMES_AT_ONCE = 2000


class _DistanceOnly(LearnLin):
    def logits(self, query: Tensor, key: Tensor, layer: int = 0, start: int = 0) -> Tensor:
        return super().logits(torch.zeros_like(query), key, layer, start)


class Trials:
    """Trains and measures the study's arms on one set of data."""

    def __init__(self, data: Data, settings: Settings, device: str = "cpu") -> None:
        self._data, self._settings, self._device = data, settings, device
        self._test = lru_cache(1)(data.test)

    def unprocessed(self, seed: int) -> Figures:
        """The scores of a seed's noisy test recordings as they are."""
        return self._scores(seed, self._test(seed)[1], METRICS)

    def run(self, arm: Arm, seed: int) -> Figures:
        """Train an arm and return its figures, named metric@seconds and then any condition."""
        model, curve = self.train(arm, seed)
        figures: Figures = {"training_loss": curve}
        primary = self._settings.primary_seconds

        def measure(
            seconds: int, label: str = "", chunk: int | None = None, overlap: bool = False
        ) -> None:
            noisy = self._test(seed)[1]
            clips = noisy.reshape(-1, seconds * SAMPLE_RATE).to(self._device)
            batches = torch.split(clips, max(_FRAMES_AT_ONCE // (63 * seconds), 1))
            enhanced = torch.cat([model.enhance(x, chunk, overlap=overlap) for x in batches])
            metrics = METRICS if seconds == primary and not label else _QUICK_METRICS
            for name, value in self._scores(seed, enhanced.cpu().view_as(noisy), metrics).items():
                figures[f"{name}@{seconds} {label}".strip()] = value

        for seconds in self._settings.lengths:
            measure(seconds)
        measure(primary, "chunked", arm.seconds * SAMPLE_RATE)
        measure(primary, "overlapped", arm.seconds * SAMPLE_RATE, overlap=True)
        if isinstance(model.positions, LearnLin):
            figures["slopes"] = model.positions.slopes.tolist()
        if arm == Arm("learnlin") and isinstance(model.positions, LearnLin):
            clips = self._test(seed)[1][:, : primary * SAMPLE_RATE]
            figures |= attention_figures(model, clips.to(self._device))
            learned = model.positions.beta.detach().clone()
            for factor in SLOPE_FACTORS:
                model.positions.beta.data = learned * factor
                measure(primary, f"slopes x{factor}")
        return figures

    def train(self, arm: Arm, seed: int) -> tuple[Enhancer, list[float]]:
        """The model after its last step, and the mean loss of each tenth of the run."""
        settings, size = self._settings, self._settings.size
        torch.manual_seed(seed)
        positions = {
            WINDOW: Positions(size.heads, span=WINDOW_FRAMES),
            DISTANCE_ONLY: _DistanceOnly(size.heads),
        }.get(arm.scheme, arm.scheme)
        if isinstance(settings, StrongSettings):
            model: Enhancer = StrongEnhancer(positions, size).to(self._device)
            optimiser = muon(model, settings.peak_rate, settings.weight_decay)
            scheduler = LambdaLR(
                optimiser, lambda n: min((n + 1) / settings.warmup, 1 - n / settings.steps)
            )
        else:
            model = Enhancer(positions, arm.target, size, causal=arm.causal).to(self._device)
            _, scheduler = paper_optimiser(model, settings.warmup, settings.peak_rate)

        def loss(step: int) -> Tensor:
            batch = self._data.batch(seed, step, arm.seconds)
            return model.loss(*(part.to(self._device) for part in batch))

        losses = fit_steps(model, settings.steps, loss, scheduler, clip_value=_CLIP_VALUE)
        return model, tenths(losses)

    def _scores(self, seed: int, processed: Tensor, metrics: Collection[str]) -> dict[str, float]:
        """The mean over pieces; the scored ones shift by one from each recording to the next."""
        size, every = self._settings.piece_seconds * SAMPLE_RATE, self._settings.scored_every
        found = [
            scores(wanted.numpy(), estimate.numpy(), metrics)
            for number, pair in enumerate(zip(self._test(seed)[0], processed, strict=True))
            for wanted, estimate in zip(
                *(x.split(size)[number % every :: every] for x in pair), strict=True
            )
        ]
        return {name: float(np.mean([piece[name] for piece in found])) for name in metrics}


@torch.no_grad()
def attention_figures(model: Enhancer, noisy: Tensor) -> Figures:
    """The 95th percentile of absolute content logits, and each head's median attended distance."""
    percentiles, mass = [], torch.zeros(1, device=noisy.device)
    for magnitudes in power(stft(noisy)).sqrt()[:, None]:
        frames = torch.arange(magnitudes.shape[1], device=noisy.device)
        distances = (frames[:, None] - frames).abs().flatten()
        x = model.positions.embed(model.input(magnitudes))
        for number, layer in enumerate(model.layers):
            assert isinstance(layer, EnhancerLayer)
            query, key, _ = layer.attention.project(x)
            content = Positions(model.positions.heads).logits(query[:, :, ::8], key)
            percentiles.append(np.quantile(content.abs().cpu().numpy(), 0.95))
            weights = model.positions.logits(query, key, number)[0].softmax(-1).flatten(1)
            mass = mass + weights.new_zeros(len(weights), len(frames)).index_add_(
                1, distances, weights
            )
            x = layer(x, model.positions, number)
    medians = (mass.cumsum(1) < mass.sum(1, keepdim=True) / 2).sum(1)
    return {"content_logit_p95": float(np.mean(percentiles)), "median_distances": medians.tolist()}
