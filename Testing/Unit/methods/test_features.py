import numpy as np
import pytest
import SimpleITK as sitk
from scipy import fft, ndimage
from skimage.feature import hessian_matrix
from skimage.filters.rank import entropy

from CatheterSegLib import InputError
from CatheterSegLib.methods.classic import hessian, log_gabor
from CatheterSegLib.methods.classic.cubes import GREY_BINS, MAX_SIDE, Cubes
from CatheterSegLib.methods.classic.features import PAPER_SCALES, FeatureImage, list_features

SPECKLE = ndimage.gaussian_filter(np.random.default_rng(0).normal(0.5, 2, (30, 28, 26)), 1.2)
SPECKLE = SPECKLE.clip(0, 1.2).astype(np.float32)
EVERYWHERE = np.argwhere(np.ones(SPECKLE.shape))


def inner(rows, margin):
    """Rows of values everywhere, without the voxels that libraries pad differently for."""
    return np.reshape(rows, (-1, *SPECKLE.shape))[(slice(None),) + (slice(margin, -margin),) * 3]


def measure(family, scale, voxels=SPECKLE, index_kji=EVERYWHERE):
    return FeatureImage(voxels).measure(list_features({family: [scale]}), index_kji)


@pytest.mark.parametrize("sigma", [0.7, 5])
def test_smoothing_is_scipys(sigma):
    expected = ndimage.gaussian_filter(SPECKLE, sigma, mode="nearest")
    assert np.allclose(hessian.smooth(SPECKLE, sigma), expected, atol=1e-6)


def test_the_hessian_is_scikit_images():
    zz, yz, xz, yy, xy, xx = hessian_matrix(SPECKLE, 3, "nearest", use_gaussian_derivatives=False)
    expected = inner([xx, xy, xz, yy, yz, zz], 3) * 3**2
    found = inner(FeatureImage(SPECKLE).hessian(6, EVERYWHERE), 3)
    # It differences twice, over a stencil twice as wide.
    assert np.linalg.norm(found - expected) < 0.1 * np.linalg.norm(expected)


def test_the_hessian_of_a_quadric_is_shifted_to_start_at_its_strongest():
    z, y, x = np.indices((15, 15, 15)) - 7
    quadric = (x * x / 2 + 2 * x * y + 3 * x * z - 9 * y * y / 2 + 5 * y * z + 6 * z * z / 2) / 100
    found = measure("hessian", 2, quadric, np.array([[7, 7, 7]]))
    assert np.allclose(100 * found.ravel(), [-9, 5, 6, 1, 2, 3], atol=1e-3)


def test_eigenvalues_are_lapacks_even_when_they_repeat():
    matrices = np.random.default_rng(0).normal(size=(200, 3, 3))
    special = [np.zeros((3, 3)), np.eye(3), np.diag([-1, -1, 0]), np.diag([0, 2, 0])]
    matrices = np.concatenate([matrices + matrices.swapaxes(1, 2), special])
    expected = [sorted(values, key=abs) for values in np.linalg.eigvalsh(matrices)]
    elements = matrices[:, *np.triu_indices(3)].T.astype(np.float32)
    assert np.allclose(hessian.eigenvalues(elements).T, expected, atol=2e-3)


@pytest.mark.parametrize("dimension", [0, 1, 2], ids=["blob", "tube", "plate"])
def test_objectness_is_simpleitks(dimension):
    normalised = 2**2 * ndimage.gaussian_filter(SPECKLE, 2, mode="nearest")
    expected = sitk.ObjectnessMeasure(
        sitk.GetImageFromArray(normalised),
        hessian.ALPHA,
        hessian.BETA,
        hessian.GAMMA,
        scaleObjectnessMeasure=False,
        objectDimension=dimension,
    )
    expected = inner(sitk.GetArrayFromImage(expected), 1)
    differs = np.abs(inner(measure("objectness", 4)[dimension], 1) - expected) > 1e-3
    assert expected.max() > 0.1
    assert differs.mean() < 1e-3  # where two eigenvalues tie in magnitude


@pytest.mark.parametrize("wavelength", PAPER_SCALES["log-gabor"])
def test_log_gabor_kernels_follow_the_filter_in_the_frequency_domain(wavelength):
    frequency = np.array(np.meshgrid(*map(fft.fftfreq, SPECKLE.shape), indexing="ij"))
    radius = np.linalg.norm(frequency, axis=0).clip(1e-9)
    radial = np.exp(-(np.log(radius * wavelength) ** 2) / (2 * np.log(log_gabor.BANDWIDTH) ** 2))
    angles = np.degrees(np.arccos(np.tensordot(log_gabor.DIRECTIONS_KJI, frequency / radius, 1)))
    gains = radial * np.exp(-(angles**2) / (2 * log_gabor.ANGULAR_SPREAD_DEG**2))
    expected = inner(fft.ifftn(fft.fftn(SPECKLE) * gains, axes=(1, 2, 3)).real, 7)
    found = inner(log_gabor.log_gabor_at(SPECKLE, wavelength, EVERYWHERE), 7)
    assert np.linalg.norm(found - expected) < 0.2 * np.linalg.norm(expected)


def test_log_gabor_ignores_grey_level_and_puts_a_gratings_direction_in_the_middle():
    along = np.tensordot(log_gabor.DIRECTIONS_KJI[5], np.indices((21, 21, 21)) - 10, 1)
    grating, centre = np.cos(2 * np.pi * along / 7).astype(np.float32), np.array([[10, 10, 10]])
    plain = log_gabor.log_gabor_at(grating, 7, centre).ravel()
    assert plain.argmax() == 5
    shifted = measure("log-gabor", 7, grating + 3, centre).ravel()
    assert np.allclose(shifted, np.roll(plain, 8 - 5), atol=1e-4)


@pytest.mark.parametrize("side", [3, 4, 12])
def test_cube_statistics_are_scipys_up_to_the_faces(side):
    grey, mean, deviation, maximum, minimum, _ = measure("statistics", side)

    def average(values):
        inside = ndimage.uniform_filter(np.ones(values.shape), side, mode="constant")
        return (
            ndimage.uniform_filter(values.astype(float), side, mode="constant") / inside
        ).ravel()

    assert np.array_equal(grey, SPECKLE.ravel())
    assert np.allclose(mean, average(SPECKLE), atol=1e-6)
    assert np.allclose(deviation**2, average(SPECKLE**2) - average(SPECKLE) ** 2, atol=1e-6)
    assert np.array_equal(maximum, ndimage.maximum_filter(SPECKLE, side, mode="nearest").ravel())
    assert np.array_equal(minimum, ndimage.minimum_filter(SPECKLE, side, mode="nearest").ravel())


def test_entropy_is_scikit_images():
    bins = (SPECKLE * GREY_BINS).clip(max=GREY_BINS - 1).astype(np.uint8)
    expected = entropy(bins, np.ones((5, 5, 5), bool))
    assert np.allclose(measure("statistics", 5)[-1], expected.ravel(), atol=1e-5)


def test_entropy_survives_counts_that_overflow():
    halves = np.zeros((60, 60, 60), np.float32)
    halves[38:] = 1
    assert Cubes(halves).entropy(MAX_SIDE, np.array([[38, 39, 39]])) == pytest.approx(1)


def test_any_subset_of_the_papers_100_features_has_the_same_values():
    features, some_kji = list_features(PAPER_SCALES), EVERYWHERE[::97]
    assert len(set(features)) == 100
    everything = FeatureImage(SPECKLE).measure(features, some_kji)
    subset = FeatureImage(SPECKLE).measure(features[1::3], some_kji[::2])
    assert np.allclose(subset, everything[1::3, ::2], atol=1e-6)


@pytest.mark.parametrize(
    ("scales", "message"),
    [({"sobel": [3]}, "Choose from"), ({"hessian": [99]}, "2 to 40"), ({}, "at least one")],
)
def test_a_bad_choice_of_features_is_named(scales, message):
    with pytest.raises(InputError, match=message):
        list_features(scales)
