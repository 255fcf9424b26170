"""The U-Net peer: MONAI's DynUNet in nnU-Net's default layout. Untrained weights time the same."""

import torch
from monai.inferers import sliding_window_inference
from monai.networks.nets import DynUNet
from networks import gflop
from timing import finished, seconds

from CatheterSegLib import read_volume
from CatheterSegLib.methods.nn.layers import pad_to_multiple
from CatheterSegLib.preprocessing.grid import to_working_grid
from CatheterSegLib.utils.tensors import to_tensor

WIDTHS = (32, 64, 128, 256, 320, 320)
TILE = (128, 128, 128)


def _network(device):
    strides = [1] + [2] * (len(WIDTHS) - 1)
    return DynUNet(3, 1, 2, [3] * len(WIDTHS), strides, strides[1:], WIDTHS).eval().to(device)


@torch.inference_mode()
def on_working_grid(path, device):
    """The network alone, on the voxels that Scout starts from, padded as its levels need."""
    grid, multiple = to_working_grid(read_volume(path), 0.8), 2 ** (len(WIDTHS) - 1)
    image = pad_to_multiple(to_tensor(grid.voxels, device), multiple, on_gpu=multiple)[None, None]
    network = _network(device)
    return finished(seconds(lambda: network(image).argmax(1).cpu()) for _ in range(2))


def segmenting(path, device):
    """The timing of one volume, in tiles at half overlap with no mirroring, and its GFLOP."""
    network = _network(device)
    voxels, tiles = read_volume(path).voxels, []
    network.register_forward_hook(lambda *_: tiles.append(None))

    @torch.inference_mode()
    def run():
        image = to_tensor(voxels, device)[None, None]
        image = (image - image.mean()) / image.std()
        logits = sliding_window_inference(image, TILE, 1, network, overlap=0.5, mode="gaussian")
        logits.argmax(1).cpu()

    timing, count = finished([seconds(run)]), len(tiles)
    return timing, count * gflop(network.to("meta"), torch.empty(1, 1, *TILE, device="meta"))
