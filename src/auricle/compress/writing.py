"""Letting a model write."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import GenerationConfig, GenerationMixin, LogitsProcessorList
from transformers.modeling_outputs import BaseModelOutput

from auricle.asr.whisper.config import WINDOW_SAMPLES
from auricle.audio.spectra import log_mel
from auricle.base.arrays import Floats
from auricle.compress.subject import Subject, quiet

_BATCH = 48
_NOISE_FRAMES = 25
_LANGUAGES = 16
# Vocabularies are roughly in the order of frequency, after a few hundred single characters.
_ZIPF_OFFSET = 300


@dataclass(frozen=True)
class Sample:
    ids: Tensor
    """(1, length)"""
    heard: Tensor | None = None
    """For Whisper, the encoder's states."""
    given: int = 1
    """How many of the ids are a prompt, and not predicted."""

    @property
    def inputs(self) -> dict[str, Any]:
        if self.heard is None:
            return {"input_ids": self.ids, "attention_mask": torch.ones_like(self.ids)}
        heard = BaseModelOutput(last_hidden_state=self.heard)
        return {"decoder_input_ids": self.ids, "encoder_outputs": heard}


def zipf(subject: Subject) -> Tensor:
    """A guess of how often each token occurs."""
    chances = 1 / (torch.arange(subject.tokens) + _ZIPF_OFFSET)
    if subject.tokenizer is not None:
        vocabulary = subject.tokenizer.get_vocab().items()
        chances[[number for text, number in vocabulary if text.startswith("[unused")]] = 0
    shares: Tensor = chances / chances.sum()
    return shares


def invented(subject: Subject, count: int, length: int, generator: torch.Generator) -> list[Sample]:
    """Sampled from the model. Whisper hears noise; a model that cannot write gets random tokens."""
    if not count:
        return []
    if subject.kind not in ("causal", "speech"):
        ids = torch.multinomial(zipf(subject), count * length, True, generator=generator).view(
            count, 1, -1
        )
        if subject.tokenizer is not None and len(marks := subject.tokenizer("").input_ids) == 2:
            ids[:, :, 0], ids[:, :, -1] = marks
        return [Sample(row) for row in ids]

    def draw(scores: Tensor) -> Tensor:
        sums = scores.softmax(1).cumsum(1)
        drawn = torch.searchsorted(
            sums, torch.rand(len(sums), 1, generator=generator) * sums[:, -1:]
        )
        return torch.full_like(scores, -torch.inf).scatter(1, drawn, 0)

    if subject.kind == "speech":
        prompts = dictated(subject, [torch.zeros(1, 0, dtype=torch.long)] * count, _LANGUAGES)
    else:
        first = subject.model.config.bos_token_id
        prompts = [
            Sample(torch.tensor([[first if first is not None and first < subject.tokens else 0]]))
        ] * count
    samples = []
    for start in range(0, count, _BATCH):
        batch = prompts[start : start + _BATCH]
        heard = [sample.heard for sample in batch if sample.heard is not None]
        joined = Sample(torch.cat([s.ids for s in batch]), torch.cat(heard) if heard else None)
        written = continued(subject, joined, length - joined.ids.shape[1], choose=draw)
        samples += [
            Sample(ids[None], s.heard, s.given) for ids, s in zip(written, batch, strict=True)
        ]
    return samples


def dictated(subject: Subject, texts: Sequence[Tensor], languages: int = 1) -> list[Sample]:
    """Texts as Whisper's output for a little noise each. Every other one is marked as English."""
    noise = np.random.default_rng(0).normal(0, 0.01, WINDOW_SAMPLES).astype(np.float32)
    pieces, known = (
        torch.split(_encoded(subject, noise), _NOISE_FRAMES, 1),
        _languages(subject)[:languages],
    )
    samples = []
    for number, text in enumerate(texts):
        opening = _opening(
            subject, known[number % 2 * (number // 2) % len(known)] if known else None
        )
        ids = torch.cat([opening, text], 1)[:, : subject.positions]
        samples.append(Sample(ids, pieces[number % len(pieces)], opening.shape[1]))
    return samples


def transcribed(subject: Subject, samples: Floats) -> Sample:
    heard, language = _encoded(subject, samples), None
    if known := _languages(subject):
        logits = subject.model(**Sample(_opening(subject, None)[:, :1], heard).inputs).logits
        language = known[int(logits[0, -1, known].argmax())]
    opening = _opening(subject, language)
    ids = continued(subject, Sample(opening, heard), subject.positions // 2, may_end=True)
    return Sample(ids, heard, opening.shape[1])


def continued(
    subject: Subject,
    prompt: Sample,
    new: int,
    *,
    may_end: bool = False,
    choose: Callable[[Tensor], Tensor] = lambda scores: scores,
) -> Tensor:
    """The prompt and `new` more tokens of text, each the best of the scores that `choose` gives."""
    own = subject.model.generation_config
    ends = [end for end in np.ravel(own.eos_token_id or []).tolist() if end < subject.tokens]

    def allowed(_: Tensor, scores: Tensor) -> Tensor:
        if not may_end:
            scores[:, ends] = -torch.inf
        if subject.kind == "speech" and ends:
            scores[:, ends[0] + 1 :] = -torch.inf
        return choose(scores)

    settings: Any = {"max_new_tokens": new, "do_sample": False, "num_beams": 1, "use_cache": True}
    with quiet():
        # Whisper's own `generate` would choose the opening and cut it off again.
        ids: Any = GenerationMixin.generate(
            subject.model,
            generation_config=GenerationConfig(**settings),  # type: ignore[no-untyped-call]
            logits_processor=LogitsProcessorList([allowed]),
            **prompt.inputs,
        )
    written: Tensor = ids
    return written


def _encoded(subject: Subject, samples: Floats) -> Tensor:
    mel = torch.from_numpy(log_mel(samples, subject.model.config.num_mel_bins, WINDOW_SAMPLES))
    with torch.no_grad():
        states: Tensor = subject.model.get_encoder()(mel[None].float())[0]
    return states


def _languages(subject: Subject) -> list[int]:
    """Their tokens: English, then by falling hours of training."""
    return sorted((getattr(subject.model.generation_config, "lang_to_id", None) or {}).values())


def _opening(subject: Subject, language: int | None) -> Tensor:
    settings = subject.model.generation_config
    task = (getattr(settings, "task_to_id", None) or {}).get("transcribe")
    last = getattr(settings, "no_timestamps_token_id", None)
    ids = (subject.model.config.decoder_start_token_id, language, task, last)
    return torch.tensor([[number for number in ids if number is not None]])
