"""Trained classifiers as plain arrays. Each gives a voxel a margin: its log-odds, more or less."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

MAX_VOTE = 0.999

Values = Sequence[np.ndarray] | np.ndarray
"""For each feature, its value at each voxel, or one value for them all."""


@dataclass(frozen=True, eq=False)
class Stumps:
    """Boosted trees of one split each, with one entry for each in every array."""

    feature: np.ndarray
    split: np.ndarray
    below: np.ndarray
    """A stump's vote where its feature is at most its split."""
    above: np.ndarray

    def margins(self, values: Values) -> np.ndarray:
        """The sum of the stumps' votes at each voxel."""
        stumps = zip(self.feature, self.split, self.above - self.below, strict=True)
        return sum(step * (values[n] > split) for n, split, step in stumps) + self.below.sum()


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all trees in one list. A node's children come after it."""

    roots: np.ndarray
    feature: np.ndarray
    split: np.ndarray
    children: np.ndarray
    """`[node, 2]`: where to go at most at the split, and above it. 0 at a leaf."""
    share: np.ndarray
    """Of the node's training samples that were instrument."""

    def __post_init__(self) -> None:
        nodes = np.arange(len(self.children))[:, None]
        is_leaf = (self.children == 0).all(axis=1)
        if not ((self.children > nodes) & (self.children <= nodes[-1]))[~is_leaf].all():
            raise ValueError("The nodes do not form trees.")

    def margins(self, values: Values) -> np.ndarray:
        """The log-odds of the trees' mean vote at each voxel, kept finite."""
        table = np.array(np.broadcast_arrays(*values))
        votes = sum(self.share[self._leaves(root, table)] for root in self.roots) / len(self.roots)
        return logit(np.clip(votes, 1 - MAX_VOTE, MAX_VOTE))

    def _leaves(self, root: int, values: np.ndarray) -> np.ndarray:
        nodes, moving = np.full(values.shape[1], root), np.arange(values.shape[1])
        while len(moving := moving[self.children[nodes[moving], 0] > 0]):
            here = nodes[moving]
            is_above = values[self.feature[here], moving] > self.split[here]
            nodes[moving] = self.children[here, is_above.astype(int)]
        return nodes


@dataclass(frozen=True, eq=False)
class Linear:
    """A hyperplane on unscaled features, from LDA, an SVM or a logistic regression."""

    weights: np.ndarray
    bias: np.ndarray

    def margins(self, values: Values) -> np.ndarray:
        """The weighted sum of the features, plus the bias, for each voxel or cluster."""
        return (
            sum(weight * row for weight, row in zip(self.weights, values, strict=True)) + self.bias
        )


Classifier = Stumps | Forest | Linear
CLASSIFIERS: dict[str, type[Classifier]] = {
    "adaboost": Stumps,
    "forest": Forest,
    "lda": Linear,
    "svm": Linear,
}
