"""How much arithmetic the networks do, and how near that comes to what the device can do."""

import os
import re
from dataclasses import asdict
from math import prod
from pathlib import Path
from statistics import mean
from time import perf_counter
from unittest.mock import patch

import numpy as np
import torch
from threadpoolctl import threadpool_info
from timing import finished, seconds
from torch.utils.flop_counter import FlopCounterMode

from CatheterSegLib import read_volume, segment
from CatheterSegLib.inference import pipeline
from CatheterSegLib.io.models import Model, write_model
from CatheterSegLib.methods.fusenet import inference
from CatheterSegLib.methods.fusenet.networks import PoiFuseNet
from CatheterSegLib.methods.nn.weights import to_arrays
from CatheterSegLib.training.deep.recipes import RECIPES

FIVE_PATCHES = list(np.ndindex(2, 2, 2))[:5]


def hardware(device):
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    parts = [f"{len(os.sched_getaffinity(0))} cores of {processor[1] if processor else 'a CPU'}"]
    if device != "cpu":
        parts.append(torch.cuda.get_device_name(device))
    kernels = ", ".join(
        each["architecture"] for each in threadpool_info() if "architecture" in each
    )
    return f"On {' and '.join(parts)}, with torch {torch.__version__} and BLAS for {kernels}."


def gflop(work, *arguments, **options):
    """Of the convolutions and matrix products."""

    def convolution(_input_shape, weight_shape, *_, out_shape, **__):
        return 2 * prod(out_shape) * prod(weight_shape[1:])

    # torch does not count a convolution that is handed straight to oneDNN.
    direct = {torch.ops.aten.mkldnn_convolution: convolution}
    with FlopCounterMode(display=False, custom_mapping=direct) as counter:
        work(*arguments, **options)
    return counter.get_total_flops() / 1e9


@torch.inference_mode()
def ceiling(device):
    """GFLOP/s of a wide channels-last convolution at its best. On a GPU, in half precision."""
    dtype, count = (torch.float32, 2) if device == "cpu" else (torch.float16, 256)
    features, weight = (
        torch.rand(shape, device=device, dtype=dtype).to(memory_format=torch.channels_last_3d)
        for shape in ((count, 64, 32, 32, 32), (64, 64, 3, 3, 3))
    )

    def convolve():
        torch.conv3d(features, weight, padding=1)[0, 0, 0, 0, 0].item()  # which waits for a GPU

    return gflop(convolve) / min(seconds(convolve) for _ in range(10))


def scoring(paths, method, device):
    """The mean GFLOP and seconds of resampling and scoring in `segment()`, after a first frame."""
    volumes, times_s = [*map(read_volume, paths)], []
    looks_at = pipeline.looks_at

    def timed(*arguments):
        times_s.append(0)
        start_s = perf_counter()
        for look in looks_at(*arguments):
            times_s[-1] += perf_counter() - start_s
            yield look
            start_s = perf_counter()

    with patch.object(pipeline, "looks_at", timed):
        for volume in volumes:
            segment(volume, method, device=device)
    # "cpu:0" is torch's, whose arithmetic can be counted.
    return mean(gflop(segment, v, method, device="cpu:0") for v in volumes[1:]), mean(times_s[1:])


def paper_preset(paths, device, folder):
    """Untrained, and made to pick five patches. It finds nothing, so it has no curve to fit."""
    recipe, path = RECIPES["paper"], folder / "paper.npz"
    arrays, sizes = to_arrays(PoiFuseNet(recipe.architecture)), asdict(recipe.architecture)
    write_model(Model(recipe.method, recipe.voxel_mm, 0.5, 1.0, sizes, {}, arrays), path)
    with (
        patch.object(inference, "select_patches", lambda *_: set(FIVE_PATCHES)),
        patch.object(inference, "continuations", return_value=set()) as once_a_patch,
    ):
        timing = finished(
            seconds(segment, read_volume(p), model=path, device=device) for p in paths
        )
    assert once_a_patch.call_count == len(FIVE_PATCHES) * len(paths)
    return timing
