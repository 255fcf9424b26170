import numpy as np
import pytest
import torch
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


@pytest.mark.parametrize("nearest", [False, True])
@pytest.mark.parametrize(
    "device",
    [
        "cpu:0",
        pytest.param(
            "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
        ),
    ],
)
def test_a_torch_device_gives_what_the_host_does(device, nearest):
    to_source = np.eye(4)
    to_source[:3] = np.random.default_rng(0).normal(0, 0.2, (3, 4)) + np.eye(3, 4) * 0.7
    host, other = (
        resample(VOXELS[::-1], to_source, (19, 9, 10), nearest, -1, each)
        for each in ("cpu", device)
    )
    assert 0.1 < (host == -1).mean() < 0.9
    assert np.allclose(host, other, atol=0.01)
