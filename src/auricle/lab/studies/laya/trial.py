"""One run: a backbone and a head trained together from a seed."""

from dataclasses import asdict, replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from auricle.evaluation.classes import ClassScores, class_scores
from auricle.lab.studies.fitting import fit
from auricle.lab.studies.laya import backbones
from auricle.lab.studies.laya.data import Data, Part
from auricle.lab.studies.laya.faithfulness import examine
from auricle.lab.studies.laya.plan import Benchmark, Choice
from auricle.lab.studies.results import Figures
from auricle.nn.laya import HEADS, LayaHead


class Trials:
    """Trains and scores heads on one benchmark."""

    def __init__(self, name: str, benchmark: Benchmark, data: Data, device: str) -> None:
        self._name, self._benchmark, self._data, self._device = name, benchmark, data, device

    def run(self, choice: Choice, seed: int, *, tested: bool, examined: bool = False) -> Figures:
        """Train a head with its backbone, and return its curves and validation accuracy.

        `tested` adds its test scores, and `examined` the tests of LAYA's weights.
        """
        data, budget = self._data, self._benchmark.budget
        torch.manual_seed(seed)
        backbone = backbones.create(self._name, self._benchmark, data.train.inputs)
        widths = [x.shape[1] for x in backbone.eval()(data.train.inputs[:1])]
        head = HEADS[choice.head](widths, len(data.classes), **choice.options)
        model = nn.Sequential(backbone, head).to(self._device)

        def loss(numbers: Tensor, _: np.random.Generator) -> Tensor:
            inputs, labels = (x[numbers].to(self._device) for x in data.train)
            return functional.cross_entropy(model(inputs), labels)

        def validate() -> float:
            return 100 * self._scores(backbone, head, data.valid).wa

        budget = replace(budget, rate=budget.rate * choice.rate_factor)
        figures: Figures = {**fit(model, budget, len(data.train.labels), seed, loss, validate)}
        figures |= {"choice": asdict(choice), "valid_accuracy": max(figures["validation"])}
        if tested:
            scores = self._scores(backbone, head, data.test)
            figures |= {"accuracy": 100 * scores.wa, "mf1": 100 * scores.mf1}
            figures["head_parameters"] = sum(weight.numel() for weight in head.parameters())
        if examined and isinstance(head, LayaHead):
            layers, labels = self._layers(backbone, data.test), data.test.labels.to(self._device)
            figures |= {"classes": data.classes, **examine(head, layers, labels)}
        return figures

    @torch.no_grad()
    def _layers(self, backbone: nn.Module, part: Part) -> list[Tensor]:
        batches = [backbone(x.to(self._device)) for x in torch.split(part.inputs, 256)]
        return [torch.cat(layer) for layer in zip(*batches, strict=True)]

    @torch.no_grad()
    def _scores(self, backbone: nn.Module, head: nn.Module, part: Part) -> ClassScores[int]:
        predicted = head(self._layers(backbone, part)).argmax(1)
        return class_scores(part.labels.tolist(), predicted.tolist())
