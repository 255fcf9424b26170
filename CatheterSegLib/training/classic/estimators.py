"""The paper's four classifiers (section 2.2): fitted by scikit-learn, and copied out as arrays."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from ...methods.classic.classifiers import Classifier, Forest, Linear, Stumps
from .validation import LabelledMargins

# The paper takes F1. Here clusters are weighed afterwards, but a dim shaft that is cut is lost.
RECALL_WEIGHT = 2


def make_estimator(name: str, seed: int) -> BaseEstimator:
    """An unfitted scikit-learn estimator, for a name in `CLASSIFIERS`."""
    return {
        "adaboost": AdaBoostClassifier(n_estimators=50, random_state=seed),
        "forest": RandomForestClassifier(n_estimators=50, min_samples_leaf=5, random_state=seed),
        "lda": make_pipeline(StandardScaler(), LinearDiscriminantAnalysis()),
        "svm": make_pipeline(StandardScaler(), LinearSVC(C=1, dual=False)),
    }[name]


def as_arrays(fitted: BaseEstimator) -> tuple[np.ndarray, Classifier]:
    """The columns that an estimator reads, and a classifier that scores those as it does."""
    if isinstance(fitted, Pipeline):
        return np.arange(fitted.n_features_in_), _as_linear(fitted)

    trees = [estimator.tree_ for estimator in fitted.estimators_]
    sizes = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    left, right, column, split, value = (
        np.concatenate([getattr(tree, field) for tree in trees])
        for field in ("children_left", "children_right", "feature", "threshold", "value")
    )
    is_fork = left > 0
    columns = np.unique(column[is_fork])
    feature, fraction = np.searchsorted(columns, column), value[:, 0, 1]
    root_of = np.repeat(roots, sizes)
    children = np.column_stack([(side + root_of) * is_fork for side in (left, right)])
    if isinstance(fitted, RandomForestClassifier):
        return columns, Forest(roots, feature, split, children, fraction)

    votes = fitted.estimator_weights_[: len(trees)].astype(np.float32)
    below, above = votes * np.where(fraction[children[roots].T] > 0.5, 1, -1).astype(np.float32)
    return columns, Stumps(feature[roots], split[roots], below, above)


def fit_platt_scaling(
    margins: np.ndarray, is_instrument: np.ndarray, recall_weight: float = RECALL_WEIGHT
) -> tuple[float, float]:
    """The margin above which the F-score is highest, and the slope of the odds there."""
    if is_instrument.all():
        return 0.0, 1.0
    cut = LabelledMargins(margins, is_instrument).best_f_score(recall_weight)[1]
    slope = LogisticRegression(fit_intercept=False).fit(np.c_[margins - cut], is_instrument).coef_
    return round(float(cut), 3), round(slope.item(), 3)


def fit_cluster_classifier(cluster_features: np.ndarray, is_true: np.ndarray) -> Linear:
    """Logistic regression. Unless it has seen clusters of both kinds, it passes them all."""
    if len(np.unique(is_true)) < 2:
        return Linear(np.zeros(len(cluster_features)), np.zeros(1))
    cluster_classifier = make_pipeline(StandardScaler(), LogisticRegression(alpha=2, max_iter=1000))
    return _as_linear(cluster_classifier.fit(cluster_features.T, is_true))


def _as_linear(fitted: Pipeline) -> Linear:
    scaler, linear = fitted
    weights = linear.coef_[0] / scaler.scale_
    return Linear(weights, linear.intercept_ - weights @ scaler.mean_)
