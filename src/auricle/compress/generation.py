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
from auricle.compress.pretrained import Pretrained, quiet_transformers

_BATCH = 48
_NOISE_FRAMES = 25
_LANGUAGES = 16
# Vocabularies are roughly in the order of frequency, after a few hundred single characters.
_ZIPF_OFFSET = 300


@dataclass(frozen=True)
class Sample:
    ids: Tensor
    """(1, length)"""
    encoder_states: Tensor | None = None
    """For Whisper, the encoder's states."""
    prompt_length: int = 1
    """How many of the ids are a prompt, and not predicted."""

    @property
    def inputs(self) -> dict[str, Any]:
        if self.encoder_states is None:
            return {"input_ids": self.ids, "attention_mask": torch.ones_like(self.ids)}
        encoder_states = BaseModelOutput(last_hidden_state=self.encoder_states)
        return {"decoder_input_ids": self.ids, "encoder_outputs": encoder_states}


def zipf_prior(pretrained: Pretrained) -> Tensor:
    """A guess of how often each token occurs."""
    probabilities = 1 / (torch.arange(pretrained.vocab_size) + _ZIPF_OFFSET)
    if pretrained.tokenizer is not None:
        vocabulary = pretrained.tokenizer.get_vocab().items()
        probabilities[[number for text, number in vocabulary if text.startswith("[unused")]] = 0
    shares: Tensor = probabilities / probabilities.sum()
    return shares


def generate_samples(
    pretrained: Pretrained, count: int, length: int, generator: torch.Generator
) -> list[Sample]:
    """Sampled from the model. Whisper hears noise; a model that cannot write gets random tokens."""
    if not count:
        return []
    if pretrained.kind not in ("causal", "speech"):
        ids = torch.multinomial(
            zipf_prior(pretrained), count * length, True, generator=generator
        ).view(count, 1, -1)
        if (
            pretrained.tokenizer is not None
            and len(marks := pretrained.tokenizer("").input_ids) == 2
        ):
            ids[:, :, 0], ids[:, :, -1] = marks
        return [Sample(row) for row in ids]

    def draw(scores: Tensor) -> Tensor:
        sums = scores.softmax(1).cumsum(1)
        drawn = torch.searchsorted(
            sums, torch.rand(len(sums), 1, generator=generator) * sums[:, -1:]
        )
        return torch.full_like(scores, -torch.inf).scatter(1, drawn, 0)

    if pretrained.kind == "speech":
        prompts = noise_samples(
            pretrained, [torch.zeros(1, 0, dtype=torch.long)] * count, _LANGUAGES
        )
    else:
        first = pretrained.model.config.bos_token_id
        prompts = [
            Sample(
                torch.tensor(
                    [[first if first is not None and first < pretrained.vocab_size else 0]]
                )
            )
        ] * count
    samples = []
    for start in range(0, count, _BATCH):
        batch = prompts[start : start + _BATCH]
        encoder_states = [
            sample.encoder_states for sample in batch if sample.encoder_states is not None
        ]
        joined = Sample(
            torch.cat([s.ids for s in batch]), torch.cat(encoder_states) if encoder_states else None
        )
        written = generate(pretrained, joined, length - joined.ids.shape[1], choose=draw)
        samples += [
            Sample(ids[None], s.encoder_states, s.prompt_length)
            for ids, s in zip(written, batch, strict=True)
        ]
    return samples


def noise_samples(
    pretrained: Pretrained, texts: Sequence[Tensor], languages: int = 1
) -> list[Sample]:
    """Texts as Whisper's output for a little noise each. Every other one is marked as English."""
    noise = np.random.default_rng(0).normal(0, 0.01, WINDOW_SAMPLES).astype(np.float32)
    pieces, known = (
        torch.split(_encoder_states(pretrained, noise), _NOISE_FRAMES, 1),
        _language_tokens(pretrained)[:languages],
    )
    samples = []
    for number, text in enumerate(texts):
        sot_sequence = _sot_sequence(
            pretrained, known[number % 2 * (number // 2) % len(known)] if known else None
        )
        ids = torch.cat([sot_sequence, text], 1)[:, : pretrained.max_positions]
        samples.append(Sample(ids, pieces[number % len(pieces)], sot_sequence.shape[1]))
    return samples


def transcribe_window(pretrained: Pretrained, samples: Floats) -> Sample:
    encoder_states, language = _encoder_states(pretrained, samples), None
    if known := _language_tokens(pretrained):
        logits = pretrained.model(
            **Sample(_sot_sequence(pretrained, None)[:, :1], encoder_states).inputs
        ).logits
        language = known[int(logits[0, -1, known].argmax())]
    sot_sequence = _sot_sequence(pretrained, language)
    ids = generate(
        pretrained,
        Sample(sot_sequence, encoder_states),
        pretrained.max_positions // 2,
        may_end=True,
    )
    return Sample(ids, encoder_states, sot_sequence.shape[1])


def generate(
    pretrained: Pretrained,
    prompt: Sample,
    new: int,
    *,
    may_end: bool = False,
    choose: Callable[[Tensor], Tensor] = lambda scores: scores,
) -> Tensor:
    """The prompt and `new` more tokens of text, each the best of the scores that `choose` gives."""
    own = pretrained.model.generation_config
    ends = [end for end in np.ravel(own.eos_token_id or []).tolist() if end < pretrained.vocab_size]

    def allowed(_: Tensor, scores: Tensor) -> Tensor:
        if not may_end:
            scores[:, ends] = -torch.inf
        if pretrained.kind == "speech" and ends:
            scores[:, ends[0] + 1 :] = -torch.inf
        return choose(scores)

    settings: Any = {"max_new_tokens": new, "do_sample": False, "num_beams": 1, "use_cache": True}
    with quiet_transformers():
        # Whisper's own `generate` would choose the opening and cut it off again.
        ids: Any = GenerationMixin.generate(
            pretrained.model,
            generation_config=GenerationConfig(**settings),  # type: ignore[no-untyped-call]
            logits_processor=LogitsProcessorList([allowed]),
            **prompt.inputs,
        )
    written: Tensor = ids
    return written


def _encoder_states(pretrained: Pretrained, samples: Floats) -> Tensor:
    mel = torch.from_numpy(log_mel(samples, pretrained.model.config.num_mel_bins, WINDOW_SAMPLES))
    with torch.no_grad():
        states: Tensor = pretrained.model.get_encoder()(mel[None].float())[0]
    return states


def _language_tokens(pretrained: Pretrained) -> list[int]:
    """Their tokens: English, then by falling hours of training."""
    return sorted((getattr(pretrained.model.generation_config, "lang_to_id", None) or {}).values())


def _sot_sequence(pretrained: Pretrained, language: int | None) -> Tensor:
    settings = pretrained.model.generation_config
    task = (getattr(settings, "task_to_id", None) or {}).get("transcribe")
    last = getattr(settings, "no_timestamps_token_id", None)
    ids = (pretrained.model.config.decoder_start_token_id, language, task, last)
    return torch.tensor([[number for number in ids if number is not None]])
