"""A classic predictor as the plain arrays of a model file, and back."""

from dataclasses import fields
from typing import Any

import numpy as np
from scipy.special import expit, logit

from ...io.models import Model
from ...utils.errors import ModelError
from .cascade import Cascade
from .classifiers import CLASSIFIERS, Linear
from .clusters import OWN_FEATURES
from .features import Feature, FeatureImage, list_features
from .predictor import ClassicPredictor, PlattScaling


def to_model(
    predictor: ClassicPredictor, voxel_mm: float, design: dict[str, Any], training: dict[str, Any]
) -> Model:
    """`design` names the `classifier`, and the `scales` from which it chose its features."""
    cascade, scaling = predictor.cascade, predictor.scaling
    arrays = {"typical": cascade.typical, "floors": cascade.floors}
    for prefix, part in (
        ("voxels", cascade.classifier),
        ("clusters", predictor.cluster_classifier),
    ):
        arrays |= {f"{prefix}.{name}": array for name, array in vars(part).items()}
    design, threshold = {**design, "features": cascade.features}, expit(scaling.even_margin)
    return Model("classic", voxel_mm, float(threshold), scaling.sharpness, design, training, arrays)


def from_model(model: Model) -> ClassicPredictor:
    """The predictor that a model holds. Raises `ModelError` if its arrays cannot be used."""

    def arrays(prefix: str, kind: type) -> list[np.ndarray]:
        return [model.arrays[f"{prefix}.{field.name}"] for field in fields(kind)]

    try:
        features = [Feature(*entry) for entry in model.architecture["features"]]
        kind = CLASSIFIERS[model.architecture["classifier"]]
        classifier = kind(*arrays("voxels", kind))
        cascade = Cascade(features, classifier, model.arrays["typical"], model.arrays["floors"])
        scaling = PlattScaling(float(logit(model.threshold)), float(model.sharpness))
        predictor = ClassicPredictor(cascade, scaling, Linear(*arrays("clusters", Linear)))
        is_whole = set(features) <= set(list_features(model.architecture["scales"]))
        if is_whole and _passes_a_trial(predictor):
            return predictor
    except (AttributeError, LookupError, TypeError, ValueError):
        pass
    raise ModelError("The model's arrays do not fit its features and its classifier.")


def _passes_a_trial(predictor: ClassicPredictor) -> bool:
    """Whether every array can be used, and gives numbers."""
    cascade = predictor.cascade
    voxels = cascade.without_rejection().margins(FeatureImage(np.ones((2, 2, 2)))).values
    clusters = predictor.cluster_classifier.margins(
        np.ones((OWN_FEATURES + len(cascade.features), 1))
    )
    numbers = np.concatenate(
        [voxels, clusters, cascade.floors, [predictor.scaling.margin_for(0.1)]]
    )
    return len(voxels) == 8 and bool(np.isfinite(numbers).all())
