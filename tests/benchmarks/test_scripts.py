"""A quick run of each benchmark, on input whose figures are known in advance. No time is judged."""

import json
import re
import shlex
import shutil
import struct
import sys
from importlib.util import find_spec

import numpy as np
import pytest

from auricle import Transcript, Word
from auricle.asr.parakeet.features import features
from auricle.asr.parakeet.model import Parakeet
from auricle.asr.registry import find_model
from auricle.audio.recording import read_audio
from auricle.base.arrays import unit
from auricle.formats import rttm_reader, stm
from auricle.runtime.sessions import Session
from auricle.runtime.workers import Job
from tests.asr.conftest import random_parakeet  # noqa: F401
from tests.classification.whistles import whistles  # noqa: F401
from tests.helpers import GERMAN, RATE, lines, music, plain, speech, word_error, write_media

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("linked_cache")]

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it reads memory from /proc")
needs_faster_whisper = pytest.mark.skipif(
    not find_spec("faster_whisper"), reason="faster-whisper is not installed"
)

LIGHT = ["--model", "base", "--diarizer", "slow-head"]
SPEAKER_RECIPE = """
task = "speakers"
seed = 0
schedule = {steps = 1, batch = 1, learning_rate = 0.01}
[settings]
encoder = "tiny"
tuning_windows = 3
network = {features = 768, stem = 32, width = 32, layers = 1, voice = 16, linear = 4}
windows = {uses = 4, short = 0, voices = [2], style = {turn_seconds = [2, 4], interjection = 0.2}}
[settings.sources]
speech = "speech.tsv.gz"
noise = "noise.tsv"
rooms = "rooms.tsv"
tuning_speakers = "tuning-speakers.txt"
"""


def numbers(text):
    return [float(x) for x in re.findall(r"-?\d+\.?\d*", re.sub(r"(?<=\d),(?=\d)", "", text))]


def after(start, printed):
    """The rest of the one line that starts so."""
    (line,) = (line for line in printed.splitlines() if line.startswith(start))
    return line.removeprefix(start)


def row(printed, *first):
    """The other cells of the one row of a table that starts with these."""
    return [cell.strip() for cell in after(f"| {' | '.join(first)} |", printed).split("|")[:-1]]


def test_ablate_penalty_pairs_runs_and_does_not_repeat_them(run, made_corpora, tmp_path):
    (recipe := made_corpora / "lists" / "recipe.toml").write_text(SPEAKER_RECIPE)
    options = [
        "-o",
        tmp_path,
        "--recipe",
        recipe,
        "--steps",
        10,
        "--seeds",
        7,
        "--penalties",
        0,
        1e3,
    ]
    printed = run("ablate_penalty", made_corpora, *options)
    free, slowed = ([float(x) for x in row(printed, "7", penalty)] for penalty in ("0", "1000"))
    assert all(0 <= error <= 100 for error in free[:2] + slowed[:2])
    assert slowed[3] * slowed[4] < free[3] * free[4]
    card = json.loads((tmp_path / "7-1000" / "model" / "card.json").read_bytes())
    assert (card["config"]["seed"], card["config"]["settings"]["penalty"]) == (7, 1000)
    assert run("ablate_penalty", tmp_path / "no corpora", *options) == printed


def test_align_times_both_lines_and_refuses_another_script(run, conversations, tmp_path):
    shutil.copytree(conversations, tmp_path, dirs_exist_ok=True)
    samples, text = speech(3)
    write_media(tmp_path / "b.wav", samples)
    (tmp_path / "b.stm").write_text(f"b 1 guest 0 {len(samples) / RATE} {text}\n")
    (tmp_path / "b.rttm").touch()
    printed = run("align", tmp_path, "--model", "base", "--threads", 1)
    assert row(printed, "As said")[0] == "100.0% of 3"
    assert after("the others' scripts", printed).endswith("0 of 2")


def test_bleeps_finds_no_redacted_word_again(run, conversations):
    printed = run("bleeps", "again", conversations, "--models", "base", "--threads", 1)
    heard, redacted = numbers(row(printed, "base")[0])
    assert (heard, redacted > 4) == (0, True)


def test_bleeps_forces_a_repeated_token_through_a_blank(script):
    logprobs = np.log(np.eye(3)[[0, 1, 1, 0, 1, 2, 0]] + 1e-3)
    assert script("bleeps").ctc_states(logprobs, [1, 1, 2]).tolist() == [0, 1, 1, 2, 3, 5, 6]


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_editor_times_opening_and_typing(run):
    printed = run("editor", "--hours", 0.1, "--runs", 1, "--keys", 5, "--browsers", "chromium")
    assert 1000 <= numbers(printed)[0] <= 1020
    *_, median, most, slowest = numbers(after("| chromium", printed))
    assert 0 < median <= most <= slowest


def test_compare_scores_both_commands(run, conversations):
    printed = run("compare", conversations, "--no-peer", "--threads", 1)
    wer, der, count, _, _, memory = row(printed, "auricle transcribe")
    assert float(wer) < 10
    assert numbers(der)[0] < 10
    assert count == "2 for 2"
    assert 100 < numbers(memory)[0] < 1500
    assert row(printed, "auricle diarize")[:3] == ["", der, count]


def test_compare_counts_stated_errors(script, conversations, tmp_path):
    """The output has the first voice's 14 words of 35, and one speaker for all of the time."""
    compare, files = script("compare"), [conversations / "talk-dry.wav"]
    segment = {"start": 0, "end": 4, "text": lines()[0][1]}
    (tmp_path / "talk-dry.json").write_text(json.dumps({"segments": [segment]}))
    (tmp_path / "talk-dry.rttm").write_text("SPEAKER talk-dry 1 0 11.9 <NA> <NA> A <NA> <NA>\n")
    assert compare.word_cell(files, tmp_path) == "60.0"
    # Without the collars, the first voice has 3.65 s and the second 6.84 s.
    assert compare.turn_cells(files, tmp_path) == ["34.8 (0.0 + 0.0 + 34.8)", "1 for 2"]


@needs_faster_whisper
def test_compare_scores_the_peers(run, conversations):
    printed = run("compare", conversations, "--model", "tiny", "--threads", 1)
    for mode in ("sequential", "batched"):
        wer, der, *_ = row(printed, f"faster-whisper, {mode}")
        assert (float(wer) < 20, der) == (True, "")


def test_compress_times_a_small_model_and_edits_its_tokens(run, tmp_path):
    import torch
    import transformers
    from tokenizers import ByteLevelBPETokenizer, Tokenizer

    bpe = ByteLevelBPETokenizer()
    bpe.train_from_iterator([text for _, text in lines()], 400, 1, False, ["<|endoftext|>"])
    tokenizer = transformers.GPT2TokenizerFast(tokenizer_object=Tokenizer.from_str(bpe.to_str()))
    tokenizer.save_pretrained(tmp_path)
    torch.manual_seed(0)
    sizes = {"vocab_size": 400, "n_embd": 32, "n_layer": 1, "n_head": 2}
    config = transformers.GPT2Config(**sizes, bos_token_id=0, eos_token_id=0)
    transformers.GPT2LMHeadModel(config).save_pretrained(tmp_path)

    threads = torch.get_num_threads()  # The script sets them for all of this process.
    printed = run(
        "compress", tmp_path, "--runs", 2, "--calibration-tokens", 64, "--threads", threads
    )
    assert 100 < numbers(after("compressing", printed))[1] < 3000
    assert re.fullmatch(
        r"float32 [\d.]+, compressed [\d.]+", after("generation, ms a token: ", printed)
    )
    left = [numbers(after(edit, printed))[1] for edit in ("add", "replace", "remove")]
    assert left == [404] * 3  # Each word has a second token after a space, and ids stay.


def test_denoise_scores_and_times_both_models(run, made_data, monkeypatch):
    monkeypatch.setenv("AURICLE_DATA", str(made_data))
    printed = run("denoise", "--minutes", 0.02, "--live-seconds", 1)
    heading, quality, costs, live = printed.split("\n\n")
    assert heading == "2 pairs"
    assert row(quality, "Model")[:6] == ["PESQ", "ESTOI", "CSIG", "CBAK", "COVL", "SI-SDR"]
    pesq, *_, si_sdr = map(float, row(quality, "unprocessed")[:6])
    assert si_sdr == pytest.approx(10, abs=0.2)
    for model in ("offline", "causal"):
        apart, *_, own_si_sdr, joined, clean_in = map(float, row(quality, model))
        assert pesq + 0.3 < min(apart, joined) <= max(apart, joined) < clean_in <= 4.65
        assert own_si_sdr > si_sdr + 2
        for kind in ("0.02 min, 16 kHz, 1 ch", "0.02 min, 48 kHz, 2 ch"):
            assert 30 < numbers(row(costs, model, kind)[-1])[0] < 500
    assert live.endswith("% of one core\n")


def test_denoise_words_finds_that_noise_costs_words(run, made_data):
    printed = run("denoise_words", "test", made_data, "--snrs", "inf", -30, "--threads", 1)
    assert printed.startswith("35 words")
    assert max(map(float, row(printed, "inf"))) < 10
    assert min(map(float, row(printed, "-30"))) > 80


def test_denoise_words_tunes_on_the_tuning_readers_at_each_snr_in_turn(run, made_corpora):
    options = ["--lists", made_corpora / "lists", "--snrs", "inf", -30, "--strengths", 0]
    printed = run("denoise_words", "tune", made_corpora, *options, "--threads", 1)
    # What fits into 28 s: seven clips of the first reader, and four of the second, who is drowned.
    first, second = (speech(*x)[1].split() for x in ((0, 2, 4, 0, 2, 4, 0), (1, 3, 5, 1)))
    assert printed.startswith(f"{len(first) + len(second)} words")
    assert 40 < float(row(printed, "inf, -30")[0]) < 90


@pytest.mark.parametrize(("test", "start"), [("clips", "emotion:"), ("joined", "0 minutes")])
def test_emotion_counts_a_clip_without_speech_as_wrong(test, start, run, crema_d):
    printed = run("emotion", test, crema_d, "--threads", 1, "--model", "base")
    scores, recalls = after(start, printed).split("; recall ")
    recalls = {label: int(recall) for label, recall in re.findall(r"(\w+) (\d+)", recalls)}
    assert scores.endswith("no answer 1 of 6")
    assert (len(recalls), recalls["neutral"], recalls["sad"]) == (6, 100, 0)
    assert f"UA {sum(recalls.values()) / 6:.1f}," in scores
    assert ("tiny-emotion: UA" in printed) == (test == "clips")


def test_emotion_finds_calm_talk_neutral(run, conversations):
    printed = run("emotion", "talk", conversations, "--threads", 1, "--model", "base")
    head, tiny = (numbers(after(model, printed)) for model in ("emotion:", "tiny-emotion:"))
    assert head[0] >= 50
    assert sum(head[1:]) == sum(tiny[1:]) >= 2
    assert numbers(after("Labelling alone:", printed))[1] > 0  # The profiler saw those steps.


def test_emotion_marks_no_more_talk_with_a_larger_lean(run, conversations):
    printed = run("emotion", "lean", conversations, "--threads", 1, "--model", "base")
    shares = list(map(float, re.findall(r"([\d.]+)%", printed)))
    assert (len(shares), shares) == (9, sorted(shares, reverse=True))


def test_excerpts_share_out_the_turns_and_lose_the_highs(run, conversations, tmp_path):
    run("excerpts", conversations, "-o", tmp_path, "--seconds", 6, "--through", "telephone")
    whole = rttm_reader.read(conversations / "talk-dry.rttm")
    first, second = (rttm_reader.read(tmp_path / f"talk-dry-{n}.rttm") for n in range(2))
    assert [x.speaker for x in first + second] == [x.speaker for x in (*whole, whole[-1])]
    samples = read_audio(tmp_path / "talk-dry-0.wav")
    assert second[0].start == 0
    assert second[0].end + len(samples) / RATE == pytest.approx(whole[-1].end, abs=0.01)
    powers = np.abs(np.fft.rfft(samples)) ** 2
    assert powers[len(powers) * 5 // 8 :].sum() < 1e-4 * powers.sum()


@pytest.mark.parametrize("emulator", ["env", "qemu-x86_64 -cpu Haswell"])
def test_other_cpu_gives_the_same_words(emulator, run, conversations):
    if not shutil.which(program := emulator.split()[0]):
        pytest.skip(f"{program} is not installed")
    models = ["--model", "tiny", "--diarizer", "slow-head"]
    python = f"{emulator} {shlex.quote(sys.executable)}"
    printed = run("other_cpu", conversations, "--seconds", 2, *models, "--python", python)
    assert "Thanks for coming in today" in after("emulated", printed)
    assert re.search(r"The same [56] words: starts within 0\.0", printed)


@pytest.mark.skipif(
    not all(map(shutil.which, ["arm-none-eabi-gcc", "qemu-system-arm"])),
    reason="no Arm compiler, or no QEMU",
)
def test_cortex_m_gives_the_same_events_within_its_budgets(run, whistles):  # noqa: F811
    printed = run("cortex_m", whistles / "run/model", *whistles.glob("clips/*/[12]/a.wav"))
    for chip, most in (
        ("Cortex-M4F", 20),
        ("Cortex-M3, integers", 40),
        ("Cortex-M0, integers", 40),
    ):
        millions, flash, ram, same, either = numbers(" ".join(row(printed, chip)))
        assert (1 < millions < most, max(flash, ram) <= 2**15, same, either) == (True, True, 4, 4)


def test_exported_lm_scores_as_the_original_does(run, tmp_path):
    from auricle import compress
    from tests.compress.conftest import TEXT, small_model

    small_model(source := tmp_path / "source")
    compress.compress_model(
        source, tmp_path / "small", method="int8", ratio=2, calibration_tokens=64
    )
    compress.export_onnx(tmp_path / "small", tmp_path / "onnx")
    (text := tmp_path / "a.txt").write_text(TEXT, "utf-8")
    printed = run("exported_lm", source, text, tmp_path / "onnx", "--pieces", 2, "--length", 32)
    found, wanted = (float(row(printed, name)[0]) for name in ("onnx", "original"))
    assert found == pytest.approx(wanted, rel=0.02)


def test_keywords_lists_clips_and_scores_each_way_alike(run, whistles, tmp_path):  # noqa: F811
    for clip in whistles.glob("clips/*/*/a.wav"):
        (tmp_path / clip.parts[-3]).mkdir(exist_ok=True)
        shutil.copy(clip, tmp_path / clip.parts[-3] / f"{clip.parts[-2]}_nohash_0.wav")
    run("keywords", "table", tmp_path, tmp_path / "a.tsv", "--words", "falls", "steigt ↗")
    printed = run(
        "keywords", "score", whistles / "run/model", tmp_path / "a.tsv", whistles / "background"
    )
    assert row(printed, "Python")[:2] == ["100.0%", "0 of 2"]
    assert row(printed, "Python") == row(printed, "C") == row(printed, "C, integers")


def test_lengths_finds_that_help_loads_no_model(run, conversations):
    printed = run("lengths", conversations, "--minutes", 0.02, "--runs", 1, *LIGHT)
    bare, *others = (
        numbers(row(printed, name, "1")[1])[0] for name in ("`--help`", "10 s", "0.02 minutes")
    )
    assert bare < 100 < min(others) <= max(others) < 1500


@linux_only
def test_live_is_about_as_right_as_a_file(run, tmp_path):
    samples, text = speech(0)
    write_media(tmp_path / "a.wav", samples)
    (tmp_path / "a.stm").write_text(f"a 1 host 0 4.15 {text} And two\n")
    (tmp_path / "a.rttm").write_text("SPEAKER a 1 0 4.15 <NA> <NA> host <NA> <NA>\n")
    printed = run("live", tmp_path, "--model", "base", "--threads", 1, "--cpu-clock")
    assert printed.startswith("1 files, 0.1 minutes")
    assert after("file: ", printed) == "WER 12.5 (0.0 + 12.5 + 0.0), wrong speaker 0.0%"
    assert 12.5 <= numbers(after("live: ", printed))[0] < 35
    assert numbers(after("delay: ", printed))[0] > 0  # No word comes out before it has ended.


def test_loud_speech_tells_a_voice_from_noise(run, crema_d):
    losses, words = run("loud_speech", crema_d, "--threads", 1).strip().split("\n\n")
    for model in ("offline", "causal"):
        assert row(losses, model, "raised")[::2] == ["0 of 1", "0 of 1"]
        assert row(losses, model, "sad or disgusted")[0] == "1 of 1"
    assert row(words, "raised")[0] == "0 of 1"
    assert row(words, "sad or disgusted") == ["1 of 1", "100.0"]


@pytest.mark.parametrize("name", ["peer_faster_whisper", "peer_onnx_asr", "peer_whisper_cpp"])
def test_a_peers_help_needs_no_peer(name, run, capsys):
    with pytest.raises(SystemExit, match="0"):
        run(name, "--help")
    assert "--threads" in capsys.readouterr().out


@needs_faster_whisper
def test_peer_faster_whisper_transcribes(run, script, conversations, tmp_path):
    model = script("peer_faster_whisper").convert(find_model("tiny").folder, tmp_path / "model")
    options = ["-o", tmp_path, "--model", model, "--threads", 1]
    run("peer_faster_whisper", conversations / "talk-dry.wav", *options)
    assert word_error(speech(0, 1)[1], Transcript.load(tmp_path / "talk-dry.json").text) < 0.2


@pytest.mark.skipif(not find_spec("onnx_asr"), reason="onnx-asr is not installed")
def test_peer_onnx_asr_gets_the_same_encoder(run, script, random_parakeet, conversations, tmp_path):  # noqa: F811
    checkpoint, samples = random_parakeet()[0], speech(0)[0]
    model = script("peer_onnx_asr").convert(checkpoint, tmp_path / "model")
    mel = features(samples, 128).T[None]
    theirs, _ = Session(model / "encoder-model.int8.onnx").run(
        audio_signal=mel, length=np.array(mel.shape[2:])
    )
    ours = Parakeet(find_model(checkpoint), "float32").run(samples, Job()).states
    assert np.linalg.norm(theirs[0].T - ours) < 0.2 * np.linalg.norm(ours)
    options = ["-o", tmp_path, "--model", model, "--threads", 1]
    run("peer_onnx_asr", conversations / "talk-dry.wav", *options)
    assert Transcript.load(tmp_path / "talk-dry.json").segments[-1].end > 11


@pytest.mark.skipif(not shutil.which("whisper-cli"), reason="whisper.cpp is not installed")
def test_peer_whisper_cpp_transcribes(run, script, conversations, tmp_path):
    model = script("peer_whisper_cpp").convert(find_model("tiny").folder, tmp_path / "model.bin")
    options = ["-o", tmp_path, "--model", model, "--threads", 1]
    run("peer_whisper_cpp", conversations / "talk-dry.wav", *options)
    assert word_error(speech(0, 1)[1], Transcript.load(tmp_path / "talk-dry.json").text) < 0.2


def test_peer_whisper_cpp_writes_the_sizes_and_tensors_of_whisper_tiny(script, tmp_path):
    script("peer_whisper_cpp").write_ggml(find_model("tiny").folder, path := tmp_path / "tiny.bin")
    shapes = {}
    with path.open("rb") as file:

        def read(count):
            return struct.unpack(f"<{count}i", file.read(4 * count))

        assert read(14) == (0x67676D6C, 51865, 1500, 384, 6, 4, 448, 384, 6, 4, 80, 1, 80, 201)
        file.seek(4 * 80 * 201, 1)
        tokens = [file.read(*read(1)) for _ in range(*read(1))]
        while file.peek(1):
            axes, length, is_float16 = read(3)
            shape = read(axes)
            shapes[file.read(length).decode()] = shape
            file.seek(np.prod(shape) * (2 if is_float16 else 4), 1)
        assert file.tell() == path.stat().st_size
    path.unlink()
    assert (tokens[0], tokens[264], len(shapes)) == (b"!", b" the", 167)
    assert shapes["encoder.conv1.bias"] == (1, 384)
    assert shapes["decoder.blocks.3.cross_attn.query.weight"] == (384, 384)
    assert shapes["encoder.blocks.0.mlp.0.weight"] == (384, 1536)


@linux_only
def test_serve_gets_the_commands_text_and_rejects_bad_files(run, conversations):
    sizes = ["--requests", 4, "--bad-every", 2, "--clients", 2, "--seconds", 3, "--threads", 1]
    printed = run("serve", conversations, *sizes)
    assert numbers(printed.splitlines()[0]) == [4, 4, 2, 400, 2]
    assert all(50 < x < 1500 for x in numbers(after("memory after each quarter:", printed)))


def test_simulate_writes_the_same_sentences_for_the_same_seed(run, made_corpora, tmp_path):
    source = made_corpora / "librispeech" / "test-clean"
    options = ["--test", "--files", 2, "--voices", 1, 2, "--seconds", 20]
    for name, seed in (("first", 0), ("again", 0), ("other", 1)):
        run("simulate", "read", source, *options, "--seed", seed, "-o", tmp_path / name)
    first, again, other = (tmp_path / name / "001.wav" for name in ("first", "again", "other"))
    assert first.read_bytes() == again.read_bytes() != other.read_bytes()
    assert 19 < len(read_audio(first)) / RATE < 30
    assert len({x.speaker for x in rttm_reader.read(tmp_path / "first" / "000.rttm")}) == 1
    readers = {plain(text): str(number % 2 + 1) for number, (_, text) in enumerate(lines())}
    said = stm.read(first.with_suffix(".stm"))["001"]
    assert [x.speaker for x in said] == [readers[plain(x.text)] for x in said]
    assert {x.speaker for x in said} == {"1", "2"}


@pytest.mark.parametrize("kind", ["talk", "meeting", "call"])
def test_simulate_joins_scenes_of_the_tuning_speakers(kind, run, made_corpora, tmp_path):
    sizes = ["--files", 1, "--voices", 2, "--seconds", 40, "--scenes", 2]
    run("simulate", kind, made_corpora, "--lists", made_corpora / "lists", "-o", tmp_path, *sizes)
    turns = rttm_reader.read(tmp_path / "000.rttm")
    assert {turn.speaker for turn in turns} == {"librispeech/1", "librispeech/2"}
    seconds = len(read_audio(tmp_path / "000.wav")) / RATE
    assert 36 < max(turn.end for turn in turns) == pytest.approx(seconds, abs=1)
    assert not (tmp_path / "000.stm").exists()


def test_simulate_gives_an_interview_short_replies(run, made_corpora, tmp_path):
    for reader in ("1", "2"):  # Whisper runs on every clip, so each reader gets only one.
        chapter = made_corpora / "librispeech" / "test-clean" / reader / "11"
        others = shutil.ignore_patterns("*[1-9].flac")
        shutil.copytree(chapter, tmp_path / "source" / reader / "11", ignore=others)
    sizes = ["--files", 1, "--seconds", 60]
    run("simulate", "interview", tmp_path / "source", "--test", "-o", tmp_path, *sizes)
    said = stm.read(tmp_path / "000.stm")["000"]
    replies = [x for x in said if x.end - x.start < 1.5]
    assert 0 < len(replies) < len(said)
    for reply in replies:
        assert plain(lines()[int(reply.speaker) - 1][1]).startswith(plain(reply.text))


def test_stages_sees_every_graph_and_counts_the_encoders_work(run, conversations):
    printed = run("stages", conversations, *LIGHT, "--runs", 1)
    assert printed.startswith("12 s of audio")
    rows = re.findall(r"\| (.+) \| [\d.]+ \| (\d+)% \|", printed)
    assert (len(rows), sum(int(share) for _, share in rows)) == (5, pytest.approx(100, abs=3))
    # 6 layers of 3.15 M weights, on 600 frames of speech and a quarter of the padding's 900.
    operations = 2 * 6 * 3.15e-3 * (600 + 900 / 4) / 12
    assert numbers(after("the encoder's 8-bit products:", printed))[0] == pytest.approx(
        operations, rel=0.1
    )


def test_voices_tells_a_woman_from_a_man(run, made_corpora):
    printed = run("voices", "test", made_corpora / "librispeech" / "test-clean", "--crops", 2)
    assert printed.startswith("8 crops, 2 speakers, 4 chapters")
    assert after("EER: ", printed) == "0.0 across chapters, 0.0 within one"


def test_names_go_to_a_woman_and_a_man_and_not_to_each_other(run, made_corpora):
    printed = run("names", "librispeech", made_corpora / "librispeech" / "test-clean")
    for setting in ("As recorded", "All in one noisy room", "Another chapter"):
        assert row(printed, setting, "4 s", "1")[1:] == ["100.0%", "0.0%"]


def test_speakers_scores_the_diarizer_and_its_oracles(run, conversations):
    printed = run("speakers", conversations, "--model", "base", "--joined")
    for name in ("As it is", "True count", "True segments", "True vectors", "True clusters"):
        der, count, misplaced = row(printed, name)
        assert (numbers(der)[0] < 5, count, misplaced) == (True, "2 for 2", "0.0%")
    assert row(printed, "True turns")[0] == "0.0 (0.0 + 0.0 + 0.0)"


def test_speakers_counts_only_right_words_as_misplaced(script):
    heard = zip(["One,", "too", "three.", "Four", "five."], "aaabb", strict=True)
    words = [Word(f" {text}", 0, 1, speaker=speaker) for text, speaker in heard]
    said = [("ONE TWO", "ann"), ("THREE FOUR FIVE", "bo")]
    assert script("speakers").misplaced_words(said, words) == (1, 4)


def test_clustering_tries_every_method(run, made_corpora, conversations):
    lists = SPEAKER_RECIPE.partition("[settings.sources]")[2]
    schedule = "schedule = {steps = 1, batch = 1, learning_rate = 0.01}"
    recipe = made_corpora / "lists" / "timbre.toml"
    settings = f"[settings.style]\n[settings.sources]{lists}"
    recipe.write_text(f'task = "timbre"\nseed = 0\n{schedule}\n{settings}')
    folders = ["--tune", conversations, "--score", conversations]
    printed = run("clustering", made_corpora, *folders, "--recipe", recipe, "--pairs", 20)
    for method in ("Auricle", "Average linkage", "Spectral", "VBx with PLDA"):
        assert float(row(printed, method)[1]) < 50
    assert row(printed, "Auricle")[2].endswith("2 for 2")


@pytest.mark.parametrize("voices", [1, 2, 5])
def test_vbx_and_spectral_clustering_find_made_up_voices(voices, script):
    clustering, rng = script("clustering"), np.random.default_rng(0)

    def heard(count, times):
        return unit(rng.normal(size=(count, 1, 32)) + 0.5 * rng.normal(size=(count, times, 32)))

    vectors, seconds = heard(voices, 30).reshape(-1, 32), np.ones(30 * voices)
    for labels in (
        clustering.vbx(vectors, seconds, clustering.Plda(heard(500, 2), 0.3), 0.3, 3),
        clustering.spectral(vectors, seconds, 0, 25),
    ):
        assert len(set(labels)) == voices
        assert all(len(set(own)) == 1 for own in labels.reshape(voices, 30))


def test_words_gives_each_set_a_rate_within_its_interval(run, made_data, tmp_path):
    (tmp_path / "conversations").symlink_to(made_data / "conversations")
    (fleurs := tmp_path / "fleurs").mkdir()
    for name, (samples, text) in zip(("de-0", "es-0"), lines()[2::2], strict=True):
        write_media(fleurs / f"{name}.ogg", samples, "libopus")
        (fleurs / f"{name}.txt").write_text(f"{text} and more")
    printed = run("words", tmp_path, "--models", "base", "--sets", "read", "joined")
    read, joined = (numbers(cell) for cell in row(printed, "base")[:2])
    assert read[1] <= read[0] <= read[2] < 20
    assert 10 < joined[0] < 20  # Four words of thirty-one are not said.


def test_vocabulary_finds_the_names_and_lists_others(run, made_corpora, tmp_path):
    (prose := tmp_path / "prose.txt").write_text("A Bakery in Zanzibar, and a garage. A Garage.")
    options = ["--models", "base", "--clips", 2]
    printed = run("vocabulary", made_corpora / "librispeech", prose, *options)
    assert "2 mentions of 1 names" in printed
    assert [float(x) for x in row(printed, "base", "the names, among those")[:2]] == [2, 100]


def test_languages_tells_english_from_german(run, tmp_path):
    for code, samples in (("en", lines()[1][0]), ("de", read_audio(GERMAN)[: 8 * RATE])):
        (tmp_path / code).mkdir()
        write_media(tmp_path / code / "a.wav", samples)
    printed = run("languages", tmp_path, "--detectors", "base", "--model", "base")
    assert row(printed, "base")[:2] == ["100%", "0%"]
    assert row(printed, "Joined") == ["0 of 2", "0 of 0"]


def test_no_speech_counts_the_words_of_its_half(run, tmp_path):
    for name, samples in (
        ("song.wav", music(3)),
        ("a.wav", lines()[2][0]),
        ("cafe.wav", lines()[0][0]),
    ):
        write_media(tmp_path / name, samples)
    halves = [run("no_speech", tmp_path, "--model", "base", *x) for x in ([], ["--tuning"])]
    assert sorted(int(printed.split()[0]) for printed in halves) == [0, len(lines()[2][1].split())]
