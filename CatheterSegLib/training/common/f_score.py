"""Choosing a threshold by its F-score."""

import numpy as np


def best_f_level(
    instrument: np.ndarray, background: np.ndarray, recall_weight: float = 1, dropped: int = 0
) -> tuple[float, int]:
    """The highest F-score of any threshold, and the lowest level that this threshold accepts.

    The arrays count the voxels of each class by level, from the lowest up. `dropped` more
    instrument voxels are missed at any threshold. With a `recall_weight` of 1, this is Dice.
    """
    tp, fp = (counts[::-1].cumsum()[::-1] for counts in (instrument, background))
    beta_squared, positives = recall_weight**2, tp[0] + dropped
    scores = (1 + beta_squared) * tp / (tp + fp + beta_squared * positives)
    return float(scores.max()), int(scores.argmax())
