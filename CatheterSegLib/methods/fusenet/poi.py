"""Patch-of-interest selection (section 2.1). A patch is named by its place in a grid of cubes."""

import numpy as np
from scipy import ndimage

Patch = tuple[int, int, int]

# The paper keeps the two largest regions, because each of its volumes held one instrument.
MAX_REGIONS = 8

MIN_REGION_VOXELS = 24
# Low, because the FuseNet can reject a false region but never sees a missed one.
MIN_SCORE = 0.25


def select_patches(coarse_scores: np.ndarray, core: int, as_published: bool = False) -> set[Patch]:
    """The patches that the largest regions touch. `coarse_scores` is at half resolution."""
    min_score, max_regions, min_voxels = (
        (0.5, 2, 1) if as_published else (MIN_SCORE, MAX_REGIONS, MIN_REGION_VOXELS)
    )
    marked = coarse_scores > min_score
    regions = ndimage.label(marked, np.ones((3, 3, 3)))[0][marked]
    sizes = 8 * np.bincount(regions)
    largest = np.argsort(-sizes, kind="stable")[:max_regions]
    kept = np.isin(regions, largest[sizes[largest] >= min_voxels])
    return {(k, j, i) for k, j, i in (2 * np.argwhere(marked)[kept] // core).tolist()}


def continuations(patch: Patch, scores: np.ndarray) -> set[Patch]:
    """The neighbours into which an instrument runs on, given the fine scores of `patch`."""
    neighbours = set()
    for axis, step in enumerate(np.eye(3, dtype=int)):
        for face, sign in ((0, -1), (-1, 1)):
            if scores.take(face, axis).max() > MIN_SCORE:
                k, j, i = (patch + sign * step).tolist()
                neighbours.add((k, j, i))
    return neighbours
