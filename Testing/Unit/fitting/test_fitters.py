import numpy as np
import pytest

from CatheterSegLib import InputError, Volume, segment
from CatheterSegLib.core.curves import distances_mm, follows, resample
from CatheterSegLib.fitting.lines import (
    brightest_projection,
    most_elongated_cluster,
    randomised_hough,
)
from CatheterSegLib.fitting.ransac import spd_ransac, three_point_ransac, two_point_ransac
from CatheterSegLib.fitting.sparse import dense_and_sparse
from CatheterSegLib.methods.registry import METHODS

STRAIGHT_FITTERS = [
    two_point_ransac,
    most_elongated_cluster,
    randomised_hough,
    brightest_projection,
]
CURVED_FITTERS = [three_point_ransac, spd_ransac]
LEARNING_FREE = [method.name for method in METHODS if not method.needs_model]

POINTS = 0.8 * np.argwhere(np.ones((60, 60, 60)))
LINE = resample(np.array([(8.0, 10, 30), (38, 30, 18)]), 0.5)
ARC = resample(np.array([(8.0, 10, 24), (24, 22, 24), (42, 23, 24)]), 0.5)


def tube_among_blobs(curve):
    is_marked = np.linalg.norm(POINTS - (10, 38, 10), axis=1) < 3.5
    is_marked |= np.linalg.norm(POINTS - (40, 8, 40), axis=1) < 3
    is_in_box = ((curve.min(0) - 2 < POINTS) & (curve.max(0) + 2 > POINTS)).all(axis=1)
    is_marked[is_in_box] = distances_mm(POINTS[is_in_box], curve) < 1.4
    return is_marked.reshape(60, 60, 60).astype(np.float32)


def fit(fitter, scores):
    return fitter(*dense_and_sparse(scores, 0.8), np.random.default_rng(0))


@pytest.mark.parametrize("fitter", STRAIGHT_FITTERS + CURVED_FITTERS)
def test_every_fitter_picks_the_line_from_among_blobs(fitter):
    found = fit(fitter, tube_among_blobs(LINE))
    assert distances_mm(found, LINE).max() < 2.5
    assert np.quantile(distances_mm(LINE, found), 0.9) < 2.5


def test_only_three_points_can_follow_a_bend():
    scores = tube_among_blobs(ARC)
    straight_mm, *curved_mm = (
        distances_mm(ARC, fit(fitter, scores)).mean()
        for fitter in (two_point_ransac, *CURVED_FITTERS)
    )
    assert max(curved_mm) < 1.5 < straight_mm


@pytest.mark.parametrize("fitter", STRAIGHT_FITTERS + CURVED_FITTERS)
def test_one_voxel_is_no_curve(fitter):
    assert fit(fitter, np.ones((1, 1, 1))) is None


@pytest.mark.parametrize("method", LEARNING_FREE)
def test_a_baseline_finds_a_plain_tube_without_a_model(method):
    noise = np.random.default_rng(0).uniform(0.05, 0.2, (60, 60, 60))
    volume = Volume.from_steps(noise + tube_among_blobs(LINE), 0.8 * np.eye(3), (0, 0, 0))
    result = segment(volume, method)
    assert follows(result.instruments[0].centreline_ras, LINE)
    assert result.provenance["model"] is None
    assert not segment(volume.with_voxels(np.ones_like(noise)), method).instruments


def test_a_baseline_refuses_a_model():
    with pytest.raises(InputError, match="takes no model"):
        segment(Volume(np.zeros((20, 20, 20)), np.eye(4)), "pca", model="model.npz")
