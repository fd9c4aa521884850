"""From a powerset network's classes to spans: on made-up chunks, small graphs and the real one."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auricle import Pipeline
from auricle.audio.windows import Window
from auricle.diarization.chunks import Chunk, find_segments
from auricle.diarization.segmentation import PowersetSegmenter
from auricle.evaluation.speakers import speaker_errors
from auricle.formats import rttm_reader
from auricle.runtime.graph import Graph
from auricle.runtime.workers import Job
from tests.helpers import EXAMPLE, RATE, at_rate, lines


def window_of(frames):
    count = len(frames)
    return Window(np.float32(frames), np.arange(count), np.ones(count), np.ones(count))


def small_network(path, kernel, bias):
    """One convolution, with the real network's hop and receptive field."""
    graph = Graph()
    x = graph.input("input_values", ["batch", 1, "samples"])
    x = graph.op("Conv", x, np.float32(kernel), np.float32(bias), strides=[270])
    graph.output("logits", graph.op("Transpose", x, perm=[0, 2, 1]))
    path.write_bytes(graph.serialise())
    return path


def random_network(path):
    return small_network(path, np.random.default_rng(0).normal(size=(7, 1, 991)), np.zeros(7))


def frames_of(segment):
    return np.rint(segment.span.times[:, 0] / 0.032).astype(int)


@given(st.lists(st.sampled_from(list(permutations(range(3)))), min_size=3, max_size=3))
def test_chunks_agree_whatever_order_each_gives_its_speakers(orders):
    true = np.zeros((300, 3), bool)
    true[:110, 0] = true[90:200, 1] = true[220:, 0] = True
    chunks = [Chunk(50 * n, true[50 * n :][:200, x]) for n, x in enumerate(orders)]
    window = window_of(np.arange(300)[:, None] * np.ones(512))
    found = find_segments(window, chunks)
    assert [(x[0], x[-1]) for x in map(frames_of, found)] == [(0, 109), (90, 199), (220, 299)]
    # Only where one person speaks alone is embedded.
    assert [(x.samples[0], x.samples[-1]) for x in found] == [(0, 89), (110, 199), (220, 299)]
    first, second, third = (x.span.local_speakers[1] for x in found)
    assert (first @ second, first @ third > 0) == (0, True)


def test_a_long_turn_is_cut_at_its_softest_moment():
    frames = np.random.default_rng(0).normal(size=(200, 512))
    frames[118:123] *= 0.01
    found = find_segments(window_of(frames), [Chunk(0, np.ones((200, 1), bool))])
    assert [len(x.span.times) for x in found] == [120, 80]


def test_speech_that_the_network_missed_still_has_spans_for_its_words():
    (found,) = find_segments(window_of(np.ones((50, 512))), [Chunk(0, np.zeros((50, 3), bool))])
    assert (found.span.end, found.span.clear) == (pytest.approx(1.6), False)


def test_the_classes_are_read_as_pyannote_orders_them_and_at_their_times(tmp_path):
    """The network answers with the class that is nearest to the level at its field's centre."""
    classes = np.repeat(np.arange(7), 40)
    window = window_of((classes[:, None] + 1) * np.ones(512))
    levels = np.unique(window.samples())
    kernel = levels[:, None, None] * np.eye(991)[495]
    graph = small_network(tmp_path / "m.onnx", kernel, -(levels**2) / 2)
    (chunk,) = PowersetSegmenter(graph).chunks(window, Job())
    expected = ["000", "100", "010", "001", "110", "101", "011"]
    assert ["".join(map(str, 1 * row)) for row in chunk.activity] == [expected[x] for x in classes]


@pytest.mark.parametrize("frames", [1, 9, 311, 313, 640, 937])
def test_a_random_network_gives_sound_spans_for_any_length(frames, tmp_path):
    segmenter = PowersetSegmenter(random_network(tmp_path / "m.onnx"))
    window = window_of(np.random.default_rng(frames).normal(size=(frames, 512)))
    chunks = segmenter.chunks(window, Job())
    assert (chunks[0].start, chunks[-1].start + len(chunks[-1].activity)) == (0, frames)
    assert all(np.diff([chunk.start for chunk in chunks]) * 0.032 < 2.6)
    speaking = np.zeros(frames)
    for segment in segmenter.segment(window, Job()):
        speaking[frames_of(segment)] += 1
        assert 0 < len(segment.samples) <= 4 * RATE
    assert speaking.max() <= 2


def test_a_random_network_serves_the_whole_pipeline(tmp_path, monkeypatch):
    graph = random_network(tmp_path / "m.onnx")
    monkeypatch.setattr("auricle.pipeline.speaker_models.segmentation_graph", lambda: graph)
    transcript = Pipeline("base").transcribe(lines()[0][0], language="en")
    assert {word.speaker for word in transcript.words} <= {x.speaker for x in transcript.turns}
    assert transcript.words


def test_the_real_network_finds_the_turns_also_at_8_khz(pipeline):
    true = rttm_reader.read(EXAMPLE.with_suffix(".rttm"))
    assert speaker_errors([true], [pipeline.diarize(EXAMPLE)]).rate < 0.03
    call = at_rate(np.concatenate([samples for samples, _ in lines()]), 8000)
    assert len({turn.speaker for turn in pipeline.diarize(call, sample_rate=8000)}) == 2


def test_the_real_network_finds_two_at_once(pipeline):
    host, guest = lines()[0][0], lines()[1][0]
    mixed = np.pad(host, (0, len(guest) - RATE)) + np.pad(guest, (len(host) - RATE, 0))
    first, second = pipeline.diarize(mixed)
    assert first.speaker != second.speaker
    assert first.end - second.start == pytest.approx(1, abs=0.4)
