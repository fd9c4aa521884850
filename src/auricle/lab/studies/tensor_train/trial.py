"""One model: compressing it for each arm, and scoring the result."""

from dataclasses import asdict, replace
from functools import cached_property, lru_cache

import numpy as np
import torch

from auricle.compress import calibration_data
from auricle.compress.basis import Calibration
from auricle.compress.calibration import calibrate
from auricle.compress.energy import Counts
from auricle.compress.methods import AUTO
from auricle.compress.metrics import QualityMeter
from auricle.compress.pretrained import Pretrained
from auricle.compress.schemes import DenseTable, UnreachableError
from auricle.compress.selection import check_reachable, rank_methods
from auricle.errors import ModelError, OptionError
from auricle.lab.studies.results import Figures
from auricle.lab.studies.tensor_train import scoring
from auricle.lab.studies.tensor_train.data import Data
from auricle.lab.studies.tensor_train.plan import PERPLEXITY, Arm, Settings
from auricle.models.tables.folder import Role, Tables, input_table, output_table
from auricle.models.tables.table import Table, form_of

_ERROR_ROWS = 2048


class Trials:
    """One language model or sentiment classifier, with its tables compressed for each arm."""

    def __init__(self, model: str, data: Data, settings: Settings) -> None:
        self.pretrained, self._data, self._settings = Pretrained.open(model), data, settings
        self.generative = self.pretrained.kind == "causal"
        sentiment = type(self.pretrained.model).__name__.endswith("ForSequenceClassification")
        if not (self.generative or (sentiment and self.pretrained.model.config.num_labels == 2)):
            raise ModelError(f"{model}: neither a language model nor a classifier of sentiment")
        if self.pretrained.tokenizer is None:
            raise ModelError(f"{model}: it has no tokenizer")
        self.width = int(self.pretrained.model.get_input_embeddings().embedding_dim)
        self.compressed = lru_cache(4)(self._compressed)
        self._original = lru_cache(None)(self._make_original)

    def run(self, arm: Arm, test: str, part: int) -> Figures:
        """Score an arm on one part of a test. Part 0 also has the figures of its tables."""
        try:
            tables, figures = self.compressed(arm)
        except UnreachableError as error:
            return {"refused": str(error)}
        with self.pretrained.with_tables(tables):
            if test == PERPLEXITY:
                loss, count = scoring.window_losses(
                    self.pretrained, self.windows[part :: self._settings.text_parts]
                )
                scores: Figures = {"loss": loss / count, "count": count}
            else:
                questions = self._data.part(
                    test, part, self._settings.items if self.generative else None
                )
                picks, golds = (
                    scoring.predict(self.pretrained, questions),
                    [q.gold for q in questions],
                )
                scores = {"accuracy": float(np.mean(np.equal(picks, golds))), "count": len(golds)}
                if arm.method is None:
                    scores["golds"] = np.bincount(golds, minlength=2).tolist()
        return scores | (figures if part == 0 else {})

    @cached_property
    def windows(self) -> tuple[torch.Tensor, ...]:
        """The text in windows that do not overlap."""
        assert self.pretrained.tokenizer is not None
        ids = self.pretrained.tokenizer(
            self._data.text, add_special_tokens=False, verbose=False
        ).input_ids
        length = min(self._settings.window, self.pretrained.max_positions)
        if len(ids) < length * self._settings.text_parts:
            raise OptionError(
                f"the text needs {self._settings.text_parts} windows of {length} tokens"
            )
        return tuple(x for x in torch.split(torch.tensor(ids), length) if len(x) > 1)

    @cached_property
    def _samples(self) -> calibration_data.CalibrationData:
        return calibration_data.collect_samples(
            self.pretrained, tokens=self._settings.calibration_tokens
        )

    @cached_property
    def _calibrations(self) -> dict[Role, Calibration]:
        return calibrate(self.pretrained, self._samples.calibration)

    def _make_original(self, role: Role, calibrated: bool) -> DenseTable:
        matrix = (self.pretrained.matrices() | self.pretrained.matrices(input_only=True))[role]
        return DenseTable(matrix, self._calibrations[role] if calibrated else None)

    def _compressed(self, arm: Arm) -> tuple[Tables, Figures]:
        pretrained, method = self.pretrained, arm.method
        matrices = pretrained.matrices(input_only=arm.input_only)
        tables: Tables = {}
        name = "dense"
        if method is not None:
            originals = {role: self._original(role, arm.calibrated) for role in matrices}
            if (name := method.name) == AUTO:
                check_reachable(
                    method, pretrained.vocab_size, self.width, calibrated=arm.calibrated
                )
                best = rank_methods(
                    pretrained, originals, method, QualityMeter(pretrained, self._samples.check)
                )[0]
                name, tables = best.method, best.tables
            else:
                order = np.random.default_rng(0).permutation(self.width)
                if arm.shuffled:
                    originals = {
                        role: DenseTable(x.matrix[:, order]) for role, x in originals.items()
                    }
                tables = {role: method.scheme(x).table() for role, x in originals.items()}
        figures = self._sizes(tables) | {"method": name}
        if arm.shuffled:  # The way back is not counted: a seed would do for it.
            back = np.eye(self.width, dtype=np.float32)[order]
            tables = {role: replace(table, basis=back) for role, table in tables.items()}
        if (table := input_table(tables)) is not None:
            figures |= self._errors(table)
        return tables, figures

    def _sizes(self, tables: Tables) -> Figures:
        model, dense = self.pretrained.model, Counts.dense(self.pretrained.vocab_size, self.width)
        every = sum(parameter.numel() for parameter in model.parameters())
        with self.pretrained.with_tables(tables):
            left = sum(parameter.numel() for parameter in model.parameters())
        size = sum(table.nbytes for table in tables.values())
        sides = [
            dense if x is None else Counts.of(x)
            for x in (input_table(tables), output_table(tables))
        ]
        return {
            "ratio": 4 * len(tables) * dense.words / size if tables else 1.0,
            "model_ratio": 4 * every / (4 * left + size),
            "weights": every - len(self.pretrained.matrices()) * dense.words,
            "counts": [asdict(side) for side in sides],
        }

    def _errors(self, table: Table) -> Figures:
        ids = np.random.default_rng(0).choice(len(table), _ERROR_ROWS)
        rows = self._original("input", False).matrix[ids]
        errors = np.linalg.norm(table.rows(ids) - rows, axis=1) / np.linalg.norm(rows, axis=1).clip(
            1e-12
        )
        largest = max(table.tiers, key=lambda tier: tier[0].count)
        return {"error": float(errors.mean()), "form": " + ".join(map(str, form_of(largest)))}
