import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from CatheterSegLib.utils.resampling import resample

VOXELS = np.random.default_rng(0).integers(0, 256, (11, 6, 7), np.uint8)


@given(st.permutations([0, 1, 2]), st.integers(0, 1000), st.sampled_from([np.uint8, np.float32]))
def test_parallel_axes_give_what_oblique_ones_do(axes, seed, dtype):
    rng, voxels = np.random.default_rng(seed), VOXELS.astype(dtype)
    slopes = np.diag(rng.uniform(0.4, 1.6, 3) * rng.choice([-1, 1], 3))[axes]
    parallel = np.eye(4)
    parallel[:3] = np.column_stack([slopes, rng.uniform(2, 4, 3) - slopes @ [5, 4, 9]])
    oblique = parallel.copy()
    oblique[:3, :3] += 1.1e-5 * np.roll(slopes != 0, 1, axis=0)
    fast, general = (resample(voxels, m, (19, 9, 10), False, -1) for m in (parallel, oblique))
    assert (fast == -1).any()
    assert np.isclose(fast, general, atol=0.2).mean() > 0.99
    assert np.array_equal(voxels, VOXELS)
