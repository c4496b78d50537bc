"""A scikit-learn grid search over the n-grams and the settings that `tfidf-linear` tries.

python grid_search_peer.py DATA.csv MODEL.joblib
"""

import sys

import joblib
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import classification_report
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.svm import LinearSVC

GRID = {
    "terms__words__ngram_range": [(1, 1), (1, 2)],
    "svm__class_weight": ["balanced", None],
    "svm__C": [1.0, 0.3],
}


def main(data_file: str, model_file: str) -> None:
    """Choose by 5-fold cross-validation, score a fifth of the rows, and save the model."""
    train, test = train_test_split(pd.read_csv(data_file), test_size=0.2, random_state=0)
    words = TfidfVectorizer(sublinear_tf=True)
    characters = TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(2, 5))
    terms = FeatureUnion([("words", words), ("characters", characters)])
    pipeline = Pipeline([("terms", terms), ("svm", LinearSVC(random_state=0))])
    search = GridSearchCV(pipeline, GRID, scoring="f1_macro").fit(train["text"], train["label"])
    print(classification_report(test["label"], search.predict(test["text"]), zero_division=0))
    joblib.dump(search.best_estimator_, model_file)


if __name__ == "__main__":
    main(*sys.argv[1:])
