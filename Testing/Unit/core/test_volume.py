import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from CatheterSegLib import InputError, Volume
from CatheterSegLib.io.coordinates import ijk_to_ras_of, image_from_volume

flips = st.tuples(*[st.booleans()] * 3)


@st.composite
def volumes(draw):
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    rotation = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    steps = np.diag(rng.uniform(0.3, 1.5, 3) * rng.choice([-1, 1], 3)) @ rotation
    return Volume.from_steps(rng.random((4, 5, 6), np.float32), steps, rng.normal(0, 50, 3))


def test_the_matrix_takes_ijk_and_arrays_are_kji():
    volume = Volume(np.zeros((2, 3, 4)), np.diag([1, 2, 3, 1]))
    assert volume.to_ras([1, 0, 0]).tolist() == [0, 0, 3]
    assert volume.spacing_kji_mm.tolist() == [3, 2, 1]


@given(volumes(), st.permutations([0, 1, 2]), flips)
def test_reordering_leaves_every_voxel_in_its_place(volume, axes, flipped):
    restored = volume.reorder(axes, flipped).resample_like(volume)
    assert np.allclose(restored.voxels, volume.voxels, atol=1e-5)


@given(volumes())
def test_simpleitk_sees_the_same_geometry_in_lps(volume):
    image = image_from_volume(volume)
    assert np.allclose(
        image.TransformIndexToPhysicalPoint((3, 2, 1)), volume.to_ras([1, 2, 3]) * [-1, -1, 1]
    )
    assert np.allclose(ijk_to_ras_of(image), volume.ijk_to_ras)


@pytest.mark.parametrize(
    ("shape", "matrix", "message"),
    [
        ((9, 9), np.eye(4), "2D"),
        ((1, 9, 9), np.eye(4), "2D"),
        ((3, 9, 9, 9), np.eye(4), "several frames"),
        ((9, 9, 9), np.diag([1, 0, 1, 1]), "invertible"),
        ((9, 9, 9), np.eye(3), "4 x 4"),
    ],
)
def test_what_is_not_a_volume_is_refused(shape, matrix, message):
    with pytest.raises(InputError, match=message):
        Volume(np.zeros(shape), matrix)
