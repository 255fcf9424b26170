"""The table of studies."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ..utils.lazy import Lazy

if TYPE_CHECKING:
    from ..workbench.compared_methods import ComparedMethod
    from .setting import Setting

_VOXELS = ("voxel_precision_75", "f1", "precision", "recall", "specificity")
_CURVES = ("found", "tip_error_mm", "end_point_error_mm", "skeleton_error_mm")
_NETWORKS = ("found", "false_alarm", "voxel_f1", "dice", "hausdorff_mm", "time_s")
_WHOLE = ("found", "false_instruments", "dice", "tip_error_mm", "time_s")


@dataclass(frozen=True)
class Study:
    """One experiment of a paper: what is compared, and by which metrics."""

    description: str
    arms: Callable[[Setting], Sequence[ComparedMethod]]
    """Trains what it needs. The first arm is the one that the others are compared with."""
    metrics: tuple[str, ...]
    """Those that the paper judged it by, and a few more."""


STUDIES = {
    "2019-scales": Study("single against multiple scales", Lazy("studies.voxels:scales"), _VOXELS),
    "2019-features": Study(
        "each feature family and Frangi's against their fusion",
        Lazy("studies.voxels:families"),
        _VOXELS,
    ),
    "2019-classifiers": Study(
        "AdaBoost, forest, LDA and SVM", Lazy("studies.voxels:classifiers"), _VOXELS
    ),
    "2019-fitters": Study("SPD-RANSAC against plain RANSAC", Lazy("studies.fitters:arms"), _CURVES),
    "2019-additions": Study(
        "as published, then with each of our additions", Lazy("studies.additions:of_2019"), _WHOLE
    ),
    "2021-slices": Study(
        "the Slice UNet alone, over d1 and K", Lazy("studies.networks:slices"), _NETWORKS
    ),
    "2021-directions": Study(
        "the DF-UNet over d2, with and without direction fusion",
        Lazy("studies.networks:directions"),
        _NETWORKS,
    ),
    "2021-transfer": Study(
        "the DF-UNet with and without transfer", Lazy("studies.networks:transfer"), _NETWORKS
    ),
    "2021-aspp": Study(
        "the Pyramid-UNet against two ASPP networks", Lazy("studies.networks:atrous"), _NETWORKS
    ),
    "2021-networks": Study(
        "Compact-UNet, Pyramid-UNet, DF-UNet, their ensemble and FuseNet",
        Lazy("studies.networks:branches"),
        _NETWORKS,
    ),
    "2021-losses": Study(
        "FuseNet with the Dice, contextual, focal and hybrid loss",
        Lazy("studies.networks:losses"),
        _NETWORKS,
    ),
    "2021-poi": Study(
        "every patch against patches of interest", Lazy("studies.networks:poi"), _NETWORKS
    ),
    "2021-patches": Study("the three (D, S) pairs", Lazy("studies.networks:patches"), _NETWORKS),
    "2021-methods": Study(
        "POI-FuseNet against the other learnt methods", Lazy("studies.rivals:arms"), _NETWORKS
    ),
    "2021-additions": Study(
        "as published, then with each of our additions", Lazy("studies.additions:of_2021"), _WHOLE
    ),
}
