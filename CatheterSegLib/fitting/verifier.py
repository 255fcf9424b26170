"""Judges a curve against the image: is it an instrument, and which end is its tip?"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from ..utils.errors import ModelError
from .curve_features import CURVE_FEATURES, END_FEATURES

# A tip counts as right within this distance.
RIGHT_TIP_MM = 5.0


class Ensemble(NamedTuple):
    """Perceptrons with one hidden layer each, which are averaged into one wide perceptron."""

    hidden_weights: np.ndarray
    hidden_biases: np.ndarray
    output_weights: np.ndarray
    output_bias: np.ndarray

    def logits(self, rows: np.ndarray) -> np.ndarray:
        """One for each row of features. It may have learnt from only the first so many."""
        if rows.shape[-1] < len(self.hidden_weights):
            raise ModelError("The model's verifier does not fit its network.")
        hidden = np.tanh(
            rows[..., : len(self.hidden_weights)] @ self.hidden_weights + self.hidden_biases
        )
        return hidden @ self.output_weights + self.output_bias


@dataclass(frozen=True)
class Verifier:
    """Its inputs are the rows that `CurveDescriber` gives."""

    curve: Ensemble
    tip: Ensemble

    def confidence(self, curve_features: np.ndarray) -> float:
        """The chance that the curve follows an instrument."""
        return float(expit(self.curve.logits(curve_features)))

    def tip_confidences(self, end_features: np.ndarray) -> np.ndarray:
        """For each end of an instrument, the chance that its tip is there. It may be at neither."""
        return softmax([*self.tip.logits(end_features), 0])[:2]

    def to_arrays(self) -> dict[str, np.ndarray]:
        """For a model file."""
        parts = vars(self).items()
        return {f"{part}.{name}": a for part, each in parts for name, a in each._asdict().items()}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Verifier":
        """From a model file."""
        try:
            curve, tip = (
                Ensemble(*(arrays[f"{part}.{name}"] for name in Ensemble._fields))
                for part in ("curve", "tip")
            )
            verifier = cls(curve, tip)
            verifier.confidence(np.zeros(len(curve.hidden_weights)))
            verifier.tip_confidences(np.zeros((2, len(tip.hidden_weights))))
            if len(curve.hidden_weights) < CURVE_FEATURES or len(tip.hidden_weights) < END_FEATURES:
                raise ValueError("It takes too few features.")
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError("The model's verifier is damaged.") from error
        return verifier
