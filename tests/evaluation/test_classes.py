import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from auricle.errors import OptionError
from auricle.evaluation.classes import calibration_error, class_scores, vote


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abcd")), min_size=1))
def test_the_scores_are_scikit_learns(pairs):
    true, predicted = zip(*pairs, strict=True)
    found, classes = class_scores(true, predicted, "abcde"), {"labels": list("abcde")}
    assert (found.confusion == metrics.confusion_matrix(true, predicted, **classes)).all()
    assert (found.wa, found.ua, found.wf1, found.mf1) == pytest.approx(
        (
            metrics.accuracy_score(true, predicted),
            metrics.balanced_accuracy_score(true, predicted),
            metrics.f1_score(true, predicted, average="weighted", zero_division=0),
            metrics.f1_score(true, predicted, average="macro", zero_division=0, **classes),
        )
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("", ""), "do not pair"),
        (("ab", "a"), "do not pair"),
        (("a", "z", "ab"), "'z'"),
        (("a", "a", "aba"), "named twice"),
        (([0, 1], "01"), "as text and as numbers"),
        (([np.nan], [np.nan]), "NaN"),
        ((np.eye(2), [0, 1]), "single values"),
    ],
)
def test_labels_that_do_not_fit_are_named(arguments, message):
    with pytest.raises(OptionError, match=message):
        class_scores(*arguments)


def test_calibration_error_is_the_weighted_gap_between_confidence_and_accuracy():
    # Four at 0.95 of which three are right, and one at 0.6 that is right.
    probabilities = np.array([[0.95, 0.05]] * 4 + [[0.4, 0.6]])
    assert calibration_error(probabilities, np.array([0, 0, 0, 1, 1])) == pytest.approx(
        0.8 * 0.2 + 0.2 * 0.4
    )


def test_tensors_score_as_lists_do():
    labels = pytest.importorskip("torch").tensor([0, 1, 1])
    assert class_scores(labels, list(labels)).wa == 1


@pytest.mark.parametrize(
    ("probabilities", "true", "message"),
    [
        ([[2.5, -1.0]], [0], "not logits"),
        ([[90, 10]], [0], "not logits"),
        ([[np.nan, 0.5]], [0], "not logits"),
        ([[0.9, 0.1]], ["happy"], "column numbers"),
        ([[0.9, 0.1]], [2], "column numbers"),
        ([[0.9, 0.1]] * 2, [0], "items, classes"),
        (np.zeros((0, 2)), [], "items, classes"),
    ],
)
def test_calibration_error_refuses_what_it_would_misread(probabilities, true, message):
    with pytest.raises(OptionError, match=message):
        calibration_error(np.array(probabilities), np.array(true))


def test_a_group_takes_its_commonest_label():
    assert vote("abbca", [2, 2, 2, 1, 1]) == ["b", "c"]
