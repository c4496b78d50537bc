"""scikit-learn's own checks of an estimator."""

import numpy as np
from sklearn.utils.estimator_checks import parametrize_with_checks

from labelspace import TextClassifier

QUICK = {"cost": [1], "pairs": [False], "balanced": [False], "characters": False}


def as_words(X):
    """The checks pass rows of numbers. Each number becomes a word for its column and its range."""
    rows = np.asarray(X)
    if rows.ndim != 2 or rows.dtype.kind not in "fiuO":
        return X
    bins = np.nan_to_num(np.floor(2 * rows.astype(float))).astype(int) % 1000
    return [" ".join(f"c{column}v{value}" for column, value in enumerate(row)) for row in bins]


class OnNumbers(TextClassifier):
    """For an estimator that takes only text, scikit-learn would skip nearly every check."""

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = False, True
        return tags

    def fit(self, X, y, sample_weight=None):
        return super().fit(as_words(X), y, sample_weight)

    def _texts(self, X):
        return super()._texts(as_words(X))


CANNOT_APPLY = {
    **dict.fromkeys(
        [
            "check_n_features_in",
            "check_n_features_in_after_fitting",
            "check_classifiers_train",
            "check_estimators_empty_data_messages",
        ],
        "A text has no fixed number of features.",
    ),
    **dict.fromkeys(
        [
            "check_estimator_sparse_tag",
            "check_estimator_sparse_array",
            "check_estimator_sparse_matrix",
        ],
        "A sparse matrix holds no text, and the error says that and not `sparse`.",
    ),
    **dict.fromkeys(["check_fit1d", "check_fit2d_predict1d"], "Texts come in one dimension."),
    "check_complex_data": "It is about the numbers in X.",
    "check_estimators_nan_inf": "A missing text is an empty one, and gets no label.",
    "check_classifiers_regression_target": "A label may be a code such as 1.5, as in a file.",
    "check_supervised_y_2d": "A table of one column is a usual form of y, and gets no warning.",
    "check_sample_weight_equivalence_on_dense_data": "Repeats also change the split and the IDF.",
}


@parametrize_with_checks(
    [TextClassifier(settings=QUICK), OnNumbers(settings=QUICK, refit=False)],
    expected_failed_checks=lambda _: CANNOT_APPLY,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
