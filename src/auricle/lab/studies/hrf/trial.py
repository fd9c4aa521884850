"""One run: an arm trained from a seed, folded, and scored."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from auricle.lab.studies.fitting import Budget, fit
from auricle.lab.studies.hrf import shrinking
from auricle.lab.studies.hrf.data import Data, Part
from auricle.lab.studies.hrf.plan import COMPRESSED, Arm, Settings
from auricle.lab.studies.results import Figures
from auricle.nn import classifiers, hrf

# The model that the compressed controls start from has twice the width, and no narrow layer.
_PARENT_WIDTH = 32
_SOFTENING, _TEACHER_SHARE = 2.0, 0.5
_COMPARED_CLIPS = 64


class Trials:
    """Trains and scores the study's arms on one corpus."""

    def __init__(self, data: Data, settings: Settings, device: str) -> None:
        self._data, self._settings, self._device = data, settings, device

    def run(self, arm: Arm, seed: int) -> Figures:
        """Train an arm from a seed, fold it, and return its curves, cost and scores."""
        budget, original = self._settings.budget, arm.control == "original"
        torch.manual_seed(seed)
        size = "original" if original else "lightweight"
        model = classifiers.create(arm.model, len(self._data.classes), size).to(self._device)
        plain, figures = deepcopy(model), Figures()
        if arm.control in COMPRESSED:
            model, figures = self._compressed(arm, model, seed)
        else:
            if arm.placement:
                places = arm.placement.split("+")
                classifiers.widen(model, places, arm.ratio, arm.depth, activation=arm.activation)
            elif arm.control == "merged-start":
                hrf.fold(classifiers.widen(model))
            budget = self._settings.original_budget if original else budget
            figures = self._fit(model, replace(budget, rate=budget.rate * arm.rate_factor), seed)
        if arm.placement and not arm.activation:
            figures |= self._fold(model, plain)
        return {
            **classifiers.cost(model)._asdict(),
            **figures,
            "valid_ua": self._data.scores(model, self._data.valid)["ua"],
            **self._data.scores(model, self._data.test),
        }

    def _fit(
        self, model: nn.Module, budget: Budget, seed: int, teacher: nn.Module | None = None
    ) -> Figures:
        data = self._data

        def loss(numbers: Tensor, rng: np.random.Generator) -> Tensor:
            *inputs, labels = data.batch(numbers, rng, self._settings.frames)
            logits = model(*inputs)
            error = functional.cross_entropy(logits, labels)
            if teacher is None:
                return error
            with torch.no_grad():
                wanted = (teacher(*inputs) / _SOFTENING).softmax(1)
            taught = _SOFTENING**2 * functional.cross_entropy(logits / _SOFTENING, wanted)
            return error.lerp(taught, _TEACHER_SHARE)

        def validate() -> float:
            return data.scores(model, data.valid)["ua"]

        return fit(model, budget, len(data.train.clips), seed, loss, validate)

    def _compressed(self, arm: Arm, light: nn.Module, seed: int) -> tuple[nn.Module, Figures]:
        """Half of the epochs train a larger parent, and half the small model made from it."""
        budget = replace(self._settings.budget, epochs=max(self._settings.budget.epochs // 2, 1))
        layers = classifiers.SIZES["lightweight"][arm.model][0]
        parent = classifiers.MODELS[arm.model](
            classifiers.FEATURES, len(self._data.classes), layers, _PARENT_WIDTH, _PARENT_WIDTH
        ).to(self._device)
        self._fit(parent, budget, seed)
        if arm.control == "distilled":
            return light, self._fit(light, budget, seed, parent)
        shrink = shrinking.prune if arm.control == "pruned" else shrinking.factorise
        parameters = shrink(parent, classifiers.cost(light).parameters)
        return parent, {**self._fit(parent, budget, seed), "parameters": parameters, "flops": None}

    def _fold(self, model: nn.Module, plain: nn.Module) -> Figures:
        """Fold the model, and say how exactly it is then the plain one."""
        valid, figures = self._data.valid, Figures()
        some = Part(valid.clips[:_COMPARED_CLIPS], valid.labels, valid.speakers)
        figures["trained_parameters"] = classifiers.cost(model).parameters
        for name, dtype in (("float64", torch.float64), ("float32", torch.float32)):
            if self._device == "mps" and dtype == torch.float64:
                continue
            wide = deepcopy(model).to(dtype)
            after = self._data.logits(hrf.fold(deepcopy(wide)), some, dtype)
            for part in wide.modules():
                if isinstance(part, hrf.ExpandedLinear):
                    part.foldable = False  # It then takes the factors one by one.
            before = self._data.logits(wide, some, dtype)
            figures[f"fold_error_{name}"] = float((after - before).abs().max())
        hrf.fold(model)
        ours, theirs = ({k: x.shape for k, x in m.state_dict().items()} for m in (model, plain))
        same_cost = classifiers.cost(model) == classifiers.cost(plain)
        return figures | {"same_as_plain": ours == theirs and same_cost}
