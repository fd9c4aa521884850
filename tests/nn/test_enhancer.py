import numpy as np
import pytest
import torch
from scipy import signal

from auricle.evaluation.quality import si_sdr
from auricle.nn.enhancement import TARGETS, istft, magnitude_target, noise_at, stft
from auricle.nn.enhancer import Enhancer, EnhancerSize, paper_optimiser
from auricle.nn.positions import SCHEMES
from tests.helpers import speech

TINY = EnhancerSize(32, 4, 1, 32)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def test_the_papers_size_and_rate():
    model = Enhancer("none")
    assert sum(weight.numel() for weight in model.parameters()) == 3_287_297
    optimiser, schedule = paper_optimiser(model)
    for step in (1, 500, 40_000, 200_000):
        rate = optimiser.param_groups[0]["initial_lr"] * schedule.lr_lambdas[0](step - 1)
        assert rate == pytest.approx(256**-0.5 * min(step**-0.5, step * 40_000**-1.5))


@pytest.mark.parametrize("length", [1, 255, 256, 257, 16_000])
def test_spectra_invert_exactly(length):
    x = torch.randn(2, length)
    torch.testing.assert_close(istft(stft(x), length), x)


def test_spectra_are_scipys():
    x, window = torch.randn(2048).double(), signal.get_window("hann", 512) ** 0.5
    wanted = signal.stft(x.numpy(), window=window, nperseg=512)[2].T * window.sum()
    np.testing.assert_allclose(stft(x), wanted, atol=1e-9)


def test_mixing_reaches_each_rows_snr():
    voices, snrs = (
        torch.randn(3, 999) * torch.tensor([[1], [9], [0.1]]),
        torch.tensor([-10.0, 0, 20]),
    )
    noise = noise_at(voices, torch.randn(3, 999), snrs)
    torch.testing.assert_close(10 * (voices.square().sum(1) / noise.square().sum(1)).log10(), snrs)


@pytest.mark.parametrize(
    ("target", "value", "estimate"),
    [
        (TARGETS["ms"], [3**0.3], 1.8 + 2.4j),
        (magnitude_target(1), [3], 1.8 + 2.4j),
        (TARGETS["irm"], [0.6], 1.8 + 2.4j),
        (TARGETS["psm"], [0.36], 1.08 + 1.44j),
        (
            TARGETS["cirm"],
            [10 * (1 - np.exp(-m / 10)) / (1 + np.exp(-m / 10)) for m in (0.36, -0.48)],
            3,
        ),
    ],
)
def test_targets_of_speech_3_in_noise_4i(target, value, estimate):
    voice, noise = (torch.full((1, 257), x, dtype=torch.complex128) for x in (3, 4j))
    found = target.value(voice, noise)
    assert found[0, ::257].tolist() == pytest.approx(value)
    assert target.estimate(found, voice + noise)[0, 0].item() == pytest.approx(estimate)


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_each_target_learns_to_clean(target):
    voice = torch.tensor(speech(0)[0][:32_000]).reshape(2, -1)
    model = Enhancer("learnlin", target, TINY)
    optimiser, schedule = paper_optimiser(model, 10, 2e-2)
    for _ in range(150):
        optimiser.zero_grad()
        model.loss(voice, noise_at(voice, torch.randn_like(voice), 0)).backward()
        optimiser.step()
        schedule.step()
    noisy = voice + noise_at(voice, torch.randn_like(voice), 0)
    assert si_sdr(voice.flatten().numpy(), model.enhance(noisy).flatten().numpy()) > 3


@pytest.mark.parametrize("name", SCHEMES)
def test_schemes_share_their_other_weights_and_causal_ones_ignore_the_future(name):
    model = Enhancer(name, size=TINY, causal=True)
    torch.manual_seed(0)
    assert torch.equal(Enhancer("none", size=TINY).output.weight, model.output.weight)
    x = torch.rand(1, 30, 257)
    torch.testing.assert_close(model(x)[:, :20], model(x[:, :20]))


def test_chunks_restart_their_positions_and_overlaps_are_blended():
    model, x = Enhancer("sinusoidal", size=TINY), torch.randn(256 * 19)
    spectra = stft(x)[None]

    def output(start):
        return model(spectra[:, start : start + 8].abs()).detach()

    apart = torch.cat([output(0), output(8), output(16)], 1)
    torch.testing.assert_close(model.enhance(x, 7 * 256), istft(apart * spectra, len(x))[0])
    rising, blended = torch.arange(1, 5)[:, None] / 5, [output(0)[:, :4]]
    for start in (4, 8, 12):
        blended.append((1 - rising) * output(start - 4)[:, 4:] + rising * output(start)[:, :4])
    wanted = istft(torch.cat([*blended, output(12)[:, 4:]], 1) * spectra, len(x))[0]
    torch.testing.assert_close(model.enhance(x, 7 * 256, overlap=True), wanted)
    torch.testing.assert_close(model.enhance(x, 16_000, overlap=True), model.enhance(x))
