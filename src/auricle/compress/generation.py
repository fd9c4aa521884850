"""Generating token sequences with a model, to calibrate on and to time it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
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

# The samples that are generated at once.
_BATCH = 48
# Whisper's decoder attends to this many encoder frames of noise for each sample: half a second.
_NOISE_FRAMES = 25
# Whisper's generated samples are in its first this many languages.
_LANGUAGES = 16
# Vocabularies are roughly in the order of frequency, after a few hundred single characters.
_ZIPF_OFFSET = 300


@dataclass(frozen=True)
class Sample:
    """One token sequence to run a model on."""

    ids: Tensor
    """The token ids, (1, length)."""
    encoder_states: Tensor | None = None
    """For Whisper, the output of the encoder, (1, frames, width)."""
    prompt_length: int = 1
    """How many of the ids are a prompt, and not predicted."""

    @property
    def inputs(self) -> dict[str, Any]:
        """The keyword arguments with which the model is called on this sample."""
        if self.encoder_states is None:
            return {"input_ids": self.ids, "attention_mask": torch.ones_like(self.ids)}
        encoder_states = BaseModelOutput(last_hidden_state=self.encoder_states)
        return {"decoder_input_ids": self.ids, "encoder_outputs": encoder_states}


def zipf_prior(pretrained: Pretrained) -> Tensor:
    """(vocabulary,): a guess of each token's probability from its id, by Zipf's law."""
    probabilities = 1 / (torch.arange(pretrained.vocab_size) + _ZIPF_OFFSET)
    if pretrained.tokenizer is not None:
        vocabulary = pretrained.tokenizer.get_vocab().items()
        probabilities[[number for text, number in vocabulary if text.startswith("[unused")]] = 0
    shares: Tensor = probabilities / probabilities.sum()
    return shares


def generate_samples(
    pretrained: Pretrained, count: int, length: int, generator: torch.Generator
) -> list[Sample]:
    """Sample `count` sequences of `length` tokens from the model.

    Whisper decodes them from noise. A model that cannot generate gets tokens from `zipf_prior`.
    """
    if not count:
        return []
    if pretrained.kind not in ("causal", "speech"):
        return _random_samples(pretrained, count, length, generator)

    def draw(scores: Tensor) -> Tensor:
        sums = scores.softmax(1).cumsum(1)
        points = torch.rand(len(sums), 1, generator=generator) * sums[:, -1:]
        return torch.full_like(scores, -torch.inf).scatter(1, torch.searchsorted(sums, points), 0)

    prompts, samples = _empty_prompts(pretrained, count), []
    for start in range(0, count, _BATCH):
        batch = prompts[start : start + _BATCH]
        states = [x.encoder_states for x in batch if x.encoder_states is not None]
        joined = Sample(torch.cat([x.ids for x in batch]), torch.cat(states) if states else None)
        generated = generate(pretrained, joined, length - joined.ids.shape[1], choose=draw)
        samples += [replace(x, ids=ids[None]) for ids, x in zip(generated, batch, strict=True)]
    return samples


def noise_samples(
    pretrained: Pretrained, texts: Sequence[Tensor], languages: int = 1
) -> list[Sample]:
    """Make each (1, length) text a sample for Whisper, with a little noise as its audio.

    Every other one is marked as English, and the rest as the first `languages` in turn.
    """
    noise = np.random.default_rng(0).normal(0, 0.01, WINDOW_SAMPLES).astype(np.float32)
    pieces = torch.split(_encoder_states(pretrained, noise), _NOISE_FRAMES, 1)
    known, samples = _language_tokens(pretrained)[:languages], []
    for number, text in enumerate(texts):
        language = known[number % 2 * (number // 2) % len(known)] if known else None
        prompt = _sot_sequence(pretrained, language)
        ids = torch.cat([prompt, text], 1)[:, : pretrained.max_positions]
        samples.append(Sample(ids, pieces[number % len(pieces)], prompt.shape[1]))
    return samples


def transcribe_window(pretrained: Pretrained, samples: Floats) -> Sample:
    """Whisper's greedy transcript of up to 30 s at 16 kHz, in the language that it detects."""
    states, language = _encoder_states(pretrained, samples), None
    if known := _language_tokens(pretrained):
        start = Sample(_sot_sequence(pretrained, None)[:, :1], states)
        language = known[int(pretrained.model(**start.inputs).logits[0, -1, known].argmax())]
    prompt = _sot_sequence(pretrained, language)
    ids = generate(pretrained, Sample(prompt, states), pretrained.max_positions // 2, may_end=True)
    return Sample(ids, states, prompt.shape[1])


def generate(
    pretrained: Pretrained,
    prompt: Sample,
    new: int,
    *,
    may_end: bool = False,
    choose: Callable[[Tensor], Tensor] = lambda scores: scores,
) -> Tensor:
    """Extend the prompt by `new` tokens of text, which gives (batch, length + new) ids.

    Each token is the best of the scores that `choose` makes of the logits. Only with `may_end` can
    the text end sooner.
    """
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
        # Whisper's own `generate` would choose the start sequence and cut it off again.
        ids: Any = GenerationMixin.generate(
            pretrained.model,
            generation_config=GenerationConfig(**settings),  # type: ignore[no-untyped-call]
            logits_processor=LogitsProcessorList([allowed]),
            **prompt.inputs,
        )
    generated: Tensor = ids
    return generated


def _random_samples(
    pretrained: Pretrained, count: int, length: int, generator: torch.Generator
) -> list[Sample]:
    """Samples of tokens drawn from `zipf_prior`, between the model's special tokens."""
    drawn = torch.multinomial(zipf_prior(pretrained), count * length, True, generator=generator)
    ids, tokenizer = drawn.view(count, 1, -1), pretrained.tokenizer
    if tokenizer is not None and len(special := tokenizer("").input_ids) == 2:
        ids[:, :, 0], ids[:, :, -1] = special
    return [Sample(row) for row in ids]


def _empty_prompts(pretrained: Pretrained, count: int) -> list[Sample]:
    """Prompts that hold only the tokens with which the model starts a text."""
    if pretrained.kind == "speech":
        return noise_samples(pretrained, [torch.zeros(1, 0, dtype=torch.long)] * count, _LANGUAGES)
    first = pretrained.model.config.bos_token_id
    if first is None or first >= pretrained.vocab_size:
        first = 0
    return [Sample(torch.tensor([[first]]))] * count


def _encoder_states(pretrained: Pretrained, samples: Floats) -> Tensor:
    """(1, 1500, width): the output of Whisper's encoder for up to 30 s at 16 kHz."""
    mel = torch.from_numpy(log_mel(samples, pretrained.model.config.num_mel_bins, WINDOW_SAMPLES))
    with torch.no_grad():
        states: Tensor = pretrained.model.get_encoder()(mel[None].float())[0]
    return states


def _language_tokens(pretrained: Pretrained) -> list[int]:
    """The ids of Whisper's language tokens: English, then by falling hours of training."""
    return sorted((getattr(pretrained.model.generation_config, "lang_to_id", None) or {}).values())


def _sot_sequence(pretrained: Pretrained, language: int | None) -> Tensor:
    """(1, length): Whisper's start-of-transcript sequence, to transcribe without timestamps."""
    settings = pretrained.model.generation_config
    task = (getattr(settings, "task_to_id", None) or {}).get("transcribe")
    last = getattr(settings, "no_timestamps_token_id", None)
    ids = (pretrained.model.config.decoder_start_token_id, language, task, last)
    return torch.tensor([[number for number in ids if number is not None]])
