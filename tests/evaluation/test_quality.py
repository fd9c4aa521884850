import sys

import numpy as np
import pytest
from pesq import pesq as reference_pesq

from auricle.audio.recording import open_recording
from auricle.errors import AudioError, MissingExtraError, OptionError
from auricle.evaluation.composite import log_likelihood_ratio, segmental_snr, weighted_slope
from auricle.evaluation.quality import pesq, scores, si_sdr
from tests.helpers import silence

# PESQ, LLR, WSS, segSNR, CSIG, CBAK and COVL of noisy VoiceBank-DEMAND clips, by pysepm.
PYSEPM = {
    "p232_001": (2.9278, 0.2850, 31.5229, 7.1634, 4.2815, 3.2641, 3.5843),
    "p232_093": (2.2908, 0.7137, 27.8820, 7.1811, 3.4890, 2.9862, 2.8775),
    "p232_187": (2.1934, 0.8296, 44.5448, 3.2250, 3.1611, 2.5738, 2.6231),
    "p232_280": (1.6736, 0.7738, 35.6531, 6.9850, 2.9850, 2.6245, 2.2955),
    "p232_370": (3.0142, 0.2491, 20.7343, 6.4630, 4.4676, 3.3368, 3.7477),
    "p257_050": (1.0309, 1.5568, 74.3909, -4.7811, 1.4431, 1.3048, 1.1060),
    "p257_139": (1.1906, 0.7376, 37.0501, -3.5930, 2.7185, 1.7174, 1.9155),
    "p257_227": (2.3141, 0.1897, 37.6475, -3.5115, 3.9544, 2.2554, 3.0962),
    "p257_315": (1.0547, 1.2073, 60.0789, -5.5195, 1.9459, 1.3698, 1.4043),
    "p257_403": (1.2757, 0.5726, 38.7839, -3.2095, 2.9240, 1.7701, 2.0563),
}


def noisy(clean, level):
    return clean + level * np.random.default_rng(0).standard_normal(len(clean), np.float32)


@pytest.mark.parametrize("name", PYSEPM)
def test_the_composites_and_their_parts_match_pysepm(name, data):
    pair = []
    for kind in ("clean", "noisy"):
        with open_recording(data / "voicebank-eighth" / kind / f"{name}.flac") as recording:
            pair.append(np.concatenate(list(recording.unmixed()))[:, 0])
    first, *composites = scores(*pair, ["pesq", "csig", "cbak", "covl"]).values()
    parts = [part(*pair) for part in (log_likelihood_ratio, weighted_slope, segmental_snr)]
    assert [first, *parts, *composites] == pytest.approx(PYSEPM[name], abs=2e-4)


def test_every_score_falls_with_the_noise_and_survives_digital_silence(a):
    clean = a[0][:80_000]
    best, good, poor = (scores(clean, noisy(clean, level)) for level in (0, 0.002, 0.02))
    assert (best["pesq"], best["estoi"], best["covl"]) == pytest.approx((4.644, 1, 5), abs=1e-3)
    assert all(best[name] > good[name] > poor[name] for name in best)


def test_si_sdr_of_an_orthogonal_error_at_any_scale():
    time = np.arange(16_000) * 2 * np.pi / 160
    assert si_sdr(np.sin(time), 7 * (np.sin(time) + 0.1 * np.cos(time)) + 3) == pytest.approx(20)


def test_pesq_takes_minutes_in_pieces_and_skips_those_without_speech(a):
    piece = np.resize(a[0], 20 * 16_000)
    clean = np.concatenate([piece, silence(80), piece])
    processed = np.concatenate([noisy(piece, 0.01), silence(80), piece])
    first = reference_pesq(16_000, piece, noisy(piece, 0.01), "wb")
    assert pesq(clean, processed) == pytest.approx((first + 4.644) / 2, 1e-3)


def test_the_other_metrics_work_without_pesq(a, monkeypatch):
    monkeypatch.setitem(sys.modules, "pesq", None)
    assert list(scores(a[0], noisy(a[0], 0.01), ["estoi", "si_sdr"])) == ["estoi", "si_sdr"]
    with pytest.raises(MissingExtraError, match=r"\[pesq\]"):
        scores(a[0], a[0], ["csig"])


def test_integer_samples_score_as_their_floats_do(a):
    clean = a[0][:32_000]
    processed = noisy(clean, 0.01)
    expected = scores(clean, processed, ["cbak"])
    whole = np.round(processed * 32768).astype(np.int16)
    assert scores(clean, whole, "cbak") == pytest.approx(expected, abs=0.01)


def test_silence_on_either_side_has_no_si_sdr(a):
    for pair in ((a[0], a[0] * 0), (a[0] * 0, a[0])):
        with pytest.raises(AudioError, match="is silent"):
            scores(*pair, ["si_sdr"])


def test_what_cannot_be_scored_is_named(a):
    for clean, processed, message in [
        (a[0], a[0][1:], "equally long"),
        (a[0][:100], a[0][:100], "at least 0.25 s"),
        (a[0], a[0] * np.nan, "finite"),
        (silence(1), noisy(silence(1), 1), "no speech"),
        (a[0], a[0] * 0, "all zeros"),
    ]:
        with pytest.raises(AudioError, match=message):
            scores(clean, processed)
    with pytest.raises(OptionError, match="unknown metric mos"):
        scores(a[0], a[0], ["mos"])
