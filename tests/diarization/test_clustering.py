"""Clustering, on made-up voice vectors."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage

from auricle.diarization.clustering import cluster
from auricle.diarization.span_table import SpanTable
from auricle.diarization.ward import ward
from auricle.options import SpeakerCount
from tests.diarization.made_up import CALIBRATION, span, talk


def same_partition(a, b):
    return len(set(zip(a, b, strict=True))) == len(set(a)) == len(set(b))


@pytest.mark.parametrize(
    ("voices", "count"), [(1, 1), (1, 40), (2, 6), (5, 60), (2, 1200), (20, 900), (50, 1000)]
)
def test_the_count_is_found(voices, count):
    spans, truth = talk(voices, count)
    assert same_partition(cluster(spans, SpeakerCount(), CALIBRATION), truth)


@pytest.mark.slow
def test_ten_hours_of_fifty_voices_need_little_memory():
    spans, truth = talk(50, 18_000)
    tracemalloc.start()
    labels = cluster(spans, SpeakerCount(), CALIBRATION)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert same_partition(labels, truth)
    assert peak < 200e6  # A table of all pairs would take 1.3 GB.


@given(st.integers(1, 30), st.integers(1, 20), st.integers(0, 5))
def test_a_stated_count_is_obeyed_where_there_are_enough_spans(count, least, spare):
    found = len(set(cluster(talk(3, count)[0], SpeakerCount(least, least + spare), CALIBRATION)))
    assert min(least, count) <= found <= least + spare


@given(st.integers(2, 40), st.integers(1, 6), st.integers(0, 99))
def test_ward_equals_scipys(count, groups, seed):
    vectors = np.random.default_rng(seed).normal(size=(count, 5))
    expected = fcluster(linkage(vectors, "ward"), groups, "maxclust")
    assert same_partition(ward(vectors, np.ones(count), groups), expected)


def test_two_voices_that_the_chunks_tell_apart_stay_two_however_alike_their_vectors():
    spans, owners = talk(1, 60)[0], np.arange(60) % 2
    twins = [
        replace(x, vector=x.vector + 0.25 * np.eye(128)[n], local_speakers=np.eye(3)[[n, n]])
        for x, n in zip(spans, owners, strict=True)
    ]
    unheard = [replace(x, local_speakers=np.zeros((2, 3))) for x in twins]
    assert len(set(cluster(unheard, SpeakerCount(), CALIBRATION))) == 1
    assert same_partition(cluster(twins, SpeakerCount(), CALIBRATION), owners)
    assert len(set(cluster(twins, SpeakerCount(1, 1), CALIBRATION))) == 1


def test_a_short_reply_over_the_talker_goes_to_someone_else():
    spans, truth = talk(2, 14)
    reply = span(4.5, spans[2].vector, count=5, overlapped=np.ones(5, bool))
    labels = cluster([*spans[:3], reply, *spans[3:]], SpeakerCount(), CALIBRATION)
    assert same_partition(labels, [*truth[:3], 1 - truth[2], *truth[3:]])


def test_only_spans_of_one_window_are_paired():
    one, two, _ = np.eye(3)
    heard = [(0, [one, two]), (2, [one, two]), (4, [two, 0 * one]), (30, [one, two])]
    table = SpanTable.of([span(at, one, local_speakers=np.array(x)) for at, x in heard])
    pairs = zip(table.first, table.second, table.same, table.different, strict=True)
    assert [x for x in pairs if x[0] < x[1]] == [(0, 1, 1, 0), (0, 2, 0, 0.5), (1, 2, 0, 0.5)]
