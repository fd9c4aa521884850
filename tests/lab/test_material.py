"""Corpora, augmentation and the conversation simulator."""

from collections import Counter
from itertools import combinations

import numpy as np
import pytest

from auricle.errors import OptionError
from auricle.lab import augment
from auricle.lab.conversations import Style, Voice, simulate
from auricle.lab.corpora.librispeech import load_voices
from auricle.lab.corpora.lists import Entry, locate, read_list
from auricle.lab.corpora.material import Material, Sources, load_material
from tests.helpers import RATE, ROOT, lines, similarity

pytestmark = pytest.mark.usefixtures("own_cache")

OFFICIAL = {
    Entry("librispeech", "84-121123-0000"): "LibriSpeech/dev-clean/84/121123/84-121123-0000.flac",
    Entry("speechocean762", "000010011"): "WAVE/SPEAKER0001/000010011.WAV",
    Entry("common-voice", "common_voice_ab_1"): "cv-corpus-6.1/ab/clips/common_voice_ab_1.mp3",
    Entry("speech-commands", "down/0a_nohash_0"): "down/0a_nohash_0.wav",
    Entry("speech-commands", "up/0a_nohash_0"): "up/0a_nohash_0.wav",
    Entry("an4", "an251-fash-b"): "wav/an4_clstk/fash/an251-fash-b.sph",
    Entry("vctk", "p225_001"): "wav48_silence_trimmed/p225/p225_001_mic1.flac",
    Entry("noise", "moodist/nature/wind"): "moodist/public/sounds/nature/wind.mp3",
    Entry("noise", "blanket/wind"): "blanket/data/resources/sounds/wind.ogg",
}


def test_listed_files_are_found_in_official_layouts(tmp_path):
    paths = [tmp_path / entry.corpus / path for entry, path in OFFICIAL.items()]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    assert locate(OFFICIAL, tmp_path) == paths
    with pytest.raises(OptionError, match="1 listed files are missing; the first is p999_001"):
        locate([*OFFICIAL, Entry("vctk", "p999_001")], tmp_path)


def test_training_and_tuning_share_no_speaker(corpora):
    sources = Sources(
        *(corpora / n for n in ("speech.tsv", "noise.tsv", "rooms.tsv", "tuning.txt"))
    )
    parts = [list(load_material(sources, corpora, tuning=t).voices) for t in (True, False)]
    assert parts == [["read/0", "read/1"], ["read/2", "read/3"]]


def test_the_shipped_lists_hold_no_test_speaker(data):
    voices = Counter(entry.voice for entry in read_list(ROOT / "recipes/lists/speech.tsv.gz"))
    assert set((ROOT / "recipes/lists/tuning-speakers.txt").read_text().split()) <= set(voices)
    rows = (
        line.split()
        for f in data.glob("conversations/read/*.rttm")
        for line in f.read_text().splitlines()
    )
    test_voices = {f"librispeech/{row[7]}" for row in rows}
    assert len(test_voices) > 10
    assert test_voices.isdisjoint(voices)


def test_a_simulated_conversation_is_seeded_and_its_turns_are_true(corpora):
    voices = [
        Voice(name, clips) for name, clips in load_voices(corpora / "read", ["0", "1"]).items()
    ]
    style = Style(room=0, noise=0, overlap=0, pause_seconds=(0.6, 1))
    first, again, other = (
        simulate(np.random.default_rng(seed), voices, 40, style, Material({}, [], []))
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first.samples, again.samples)
    assert first.turns == again.turns != other.turns
    spoken = np.zeros(len(first.samples), bool)
    for turn in first.turns:
        spoken[int(turn.start * RATE) : int(turn.end * RATE)] = True
    assert first.samples[~spoken].std() < 0.1 * first.samples[spoken].std()
    for turn, text in first.utterances:
        assert text in [line for _, line in lines()[int(turn.speaker) :: 2]]


@pytest.mark.parametrize("seed", range(5))
def test_nobody_talks_over_themselves(corpora, seed):
    """One person may be two voices of one name, as for long turns and for replies."""
    clips = load_voices(corpora / "read", ["0", "1"])
    voices = [Voice(name, clips[name]) for name in "001"]
    style = Style(turn_seconds=(0.5, 4), overlap=0.9, longest_overlap=2, interjection=0.5)
    made = simulate(np.random.default_rng(seed), voices, 40, style, Material({}, [], []))
    said = sorted((turn for turn, _ in made.utterances), key=lambda turn: turn.start)
    overlaps = [(a, b) for a, b in combinations(said, 2) if b.start < a.end]
    assert overlaps
    assert all(a.speaker != b.speaker for a, b in overlaps)


def test_a_call_holds_only_the_telephone_band(corpora):
    voices = [Voice(*x) for x in load_voices(corpora / "read", ["0", "1"]).items()]
    style = Style(noise=1, telephone=1, apart=True)
    made = simulate(np.random.default_rng(0), voices, 10, style, Material({}, [], []))
    power = np.abs(np.fft.rfft(made.samples)) ** 2
    assert power[len(power) * 6 // 10 :].sum() < 1e-3 * power.sum()


def tone(hertz):
    return np.sin(2 * np.pi * hertz * np.arange(RATE) / RATE).astype(np.float32)


def test_speed_moves_pitch_and_length():
    faster = augment.Channel.draw(np.random.default_rng(0), None, 0).apply(tone(1000), 1.1)
    assert len(faster) == pytest.approx(RATE / 1.1, abs=2)
    assert np.abs(np.fft.rfft(faster, RATE)).argmax() == 1100


def test_noise_comes_at_the_ratio_asked(a):
    noisy = augment.add_noise(np.random.default_rng(0), a[0], [], 10)
    assert 20 * np.log10(a[0].std() / (noisy - a[0]).std()) == pytest.approx(10, abs=0.1)


def test_the_telephone_band():
    kept = [augment.telephone(tone(hertz)).std() / tone(hertz).std() for hertz in (80, 1000, 5000)]
    assert kept == pytest.approx([0, 1, 0], abs=0.05)


@pytest.mark.parametrize("seed", range(4))
def test_codecs_change_the_sound_but_not_its_timing(seed, a):
    coded = augment.through_codec(np.random.default_rng(seed), a[0])
    assert len(coded) == len(a[0])
    assert 0.9 < similarity(coded, a[0]) < 0.9999
