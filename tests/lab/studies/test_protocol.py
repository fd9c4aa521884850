from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from auricle.cli.commands import app
from auricle.errors import FormatError, OptionError
from auricle.lab.studies.paired import contrast, holm, primary
from auricle.lab.studies.reporting import contrast_table
from auricle.lab.studies.results import Results

pytestmark = pytest.mark.usefixtures("own_cache")


def of(differences):
    return contrast("a − b", dict(enumerate(differences)), dict.fromkeys(range(99), 0.0))


@given(st.lists(st.integers(-4, 4), min_size=1, max_size=8))
def test_the_exact_p_counts_every_flip_of_signs_and_every_tie(tenths):
    sums = [abs(np.dot(signs, tenths)) for signs in product((1, -1), repeat=len(tenths))]
    # As differences of accuracies, with the rounding errors that those have.
    found = of([(88 + x / 10) - 88 for x in tenths])
    assert found.p == np.mean(np.greater_equal(sums, abs(sum(tenths))))


def test_students_sleep_data():
    found = of([1.2, 2.4, 1.3, 1.3, 0.0, 1.0, 1.8, 0.8, 4.6, 1.4])
    assert (found.mean, *found.interval) == pytest.approx((1.58, 0.7001, 2.4599), abs=1e-4)
    assert found.p == 4 / 1024


def test_holm_by_hand():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.9, 0.6]) == [1, 1]


def test_seven_pairs_that_agree_can_decide_and_fewer_cannot():
    contrasts = primary([of([1.0] * 7), of([-1.0] * 7), of([1.0] * 6 + [-0.5])])
    assert [item.holm for item in contrasts] == pytest.approx([3 / 64] * 3)
    assert [item.verdict for item in contrasts[:2]] == ["higher", "lower"]
    assert primary([of([1, -1, 2, -2, 3, -3, 1])])[0].verdict == "undecided"
    assert primary([of([1.0] * 6)])[0].verdict == of([1.0] * 9).verdict == "exploratory"
    assert (of([1.0] * 5).p, of([0.0] * 5).p, of([1.0]).interval) == (0.0625, 1, None)
    assert "| a − b | 7 | -1.000 | -1.000 to -1.000 | 0.016 | 0.047 | lower |" in contrast_table(
        contrasts
    )
    with pytest.raises(OptionError, match="at most 3"):
        primary([of([1.0])] * 4)


def test_only_shared_seeds_are_paired():
    assert contrast("", {0: 5, 1: 3, 2: 9}, {1: 1, 2: 8, 3: 0}).differences == {1: 2, 2: 1}


def test_a_study_resumes_and_two_processes_share_its_runs(tmp_path):
    path, jobs, done = tmp_path / "results.jsonl", [("a", 0), ("b", 0), ("a", 1), ("b", 1)], []

    def opened(steps=3):
        return Results(path, "toy", {"steps": steps})

    def run(arm, seed):
        done.append((arm, seed))
        if len(done) == 2:
            raise KeyboardInterrupt
        if len(done) == 3:  # Another comes while this job is under way.
            opened().complete(jobs, run)
        return {"score": seed + 1 / 3}

    with pytest.raises(KeyboardInterrupt):
        opened().complete(jobs, run)
    assert list(opened().rows) == jobs[:1]
    opened().complete(jobs, run)
    assert done == [jobs[0], jobs[1], *jobs[1:]]
    assert opened().by_seed("b", "score") == {0: 0.333333, 1: 1.33333}
    with pytest.raises(OptionError, match="other settings"):
        opened(4)
    for text, message in [
        ('{"format_version": 9}', "newer"),
        ("[]", "not a study"),
        ("", "not a"),
    ]:
        path.write_text(text)
        with pytest.raises(FormatError, match=message):
            opened()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("positions --data absent", "librispeech: no such folder"),
        ("disentangle --preset paper --data absent", "librispeech: not a manifest"),
        ("hrf --corpus iemocap --fold 9 --data .", "fold must be 1 to 5"),
        ("laya --data absent", "absent: holds none of"),
        ("laya --images absent", "absent: no such folder"),
    ],
)
def test_each_command_hands_its_options_to_its_study(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(OptionError, match=message):
        CliRunner().invoke(app, f"study {arguments} -o out", catch_exceptions=False)


def test_the_smallest_effect_gives_seven_pairs_one_sign_four_times_in_five():
    found = contrast("a", {0: -1.0, 1: 0.0, 2: 1.0}, dict.fromkeys(range(3), 0.0))
    drawn = np.random.default_rng(0).normal(found.smallest_effect, 1, (20_000, 7))
    assert (drawn > 0).all(1).mean() == pytest.approx(0.8, abs=0.01)
