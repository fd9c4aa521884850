import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from auricle.errors import OptionError
from auricle.evaluation.classes import class_scores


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
    [(("", ""), "do not pair"), (("ab", "a"), "do not pair"), (("a", "z", "ab"), "'z'")],
)
def test_labels_that_do_not_fit_are_named(arguments, message):
    with pytest.raises(OptionError, match=message):
        class_scores(*arguments)
