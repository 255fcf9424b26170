"""Each network overfits one patch, and no longer does once its gradient path is cut."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from CatheterSegLib.methods.comparison.architecture import ARCHITECTURES
from CatheterSegLib.methods.comparison.inference import NETWORKS
from CatheterSegLib.methods.comparison.voi_convnet import three_planes
from CatheterSegLib.methods.fusenet.architecture import COMPACT
from CatheterSegLib.methods.fusenet.atrous import AtrousNet
from CatheterSegLib.methods.fusenet.direction_unet import DirectionFusedUNet
from CatheterSegLib.methods.fusenet.networks import FuseNet
from CatheterSegLib.methods.fusenet.pyramid_unet import PyramidUNet
from CatheterSegLib.methods.fusenet.slice_unet import SliceUNet
from CatheterSegLib.methods.nn.layers import slice_triplets
from CatheterSegLib.methods.scout import network as scout_network
from CatheterSegLib.methods.scout.architecture import ScoutArchitecture
from CatheterSegLib.training.deep.losses import dice_and_entropy_loss
from CatheterSegLib.training.deep.scout_layers import (
    DenseLayers,
    ScoutNet,
    pixel_shuffle,
    pixel_unshuffle,
)

MAX_STEPS = 300
SMALL = replace(
    COMPACT,
    encoder_widths=(8,) * 5,
    bottleneck_widths=(8,) * 3,
    slice_decoder_widths=(8,) * 4,
    direction_decoder_widths=(8,) * 4,
    pyramid_widths=(8,) * 3,
)


def a_patch(*shape):
    """A bright rod in noise, along k."""
    truth = torch.zeros(1, 1, *shape)
    truth[..., 2:6, 2:6] = 1
    return 0.3 * torch.rand(truth.shape) + 0.5 * truth, truth


def branch(network):
    image, truth = a_patch(8, 8, 8)
    return network, lambda: network(image)[1][0], truth


def slices():
    network, (image, truth) = SliceUNet(SMALL), a_patch(2, 16, 16)
    triplets = slice_triplets(image[0], 0, 1, slice(None))
    return network, lambda: network(triplets)[0], truth[0].movedim(1, 0)[..., ::2, ::2]


def fusion(architecture):
    network, (image, truth) = FuseNet(architecture), a_patch(8, 8, 8)
    return network, lambda: network(image)[0], truth


def comparison(method, widths, shape):
    network = NETWORKS[method](replace(ARCHITECTURES[method], widths=widths))
    image, truth = a_patch(*shape)
    return network, lambda: network(image).mean(1, keepdim=True), truth


def voxel_classifier():
    network = NETWORKS["voi-convnet"](replace(ARCHITECTURES["voi-convnet"], patch_size=9))
    (image, truth), index_kji = a_patch(8, 8, 8), np.array([[4, 3, i] for i in range(8)])
    planes = three_planes(image[0, 0], index_kji, 9)
    return network, lambda: network(planes), truth[0, 0, 4, 3, :, None]


def scout(*, is_overview=False):
    sizes, (image, truth) = ScoutArchitecture((8,) * 4, 8, is_overview), a_patch(32, 8, 8)
    weights, beams = ScoutNet(sizes), torch.zeros(1, 3, 8, 2, 2)
    layers = DenseLayers(weights, torch.ones(1, 1, 8, 2, 2))
    inputs = layers, sizes, pixel_unshuffle(image), beams

    def echo_logits():
        return pixel_shuffle(scout_network.trace(layers, sizes, scout_network.survey(*inputs)))[
            :, :1
        ]

    if is_overview:
        cells = (torch.rand(1, 1, 8, 2, 2) < 0.5).float()  # too many for its head alone to learn
        return weights, lambda: scout_network.overview(*inputs).logits[:, :1], cells
    return weights, echo_logits, truth


PROBLEMS = {
    "Slice UNet": slices,
    "DF-UNet": lambda: branch(DirectionFusedUNet(SMALL)),
    "Pyramid-UNet": lambda: branch(PyramidUNet(SMALL)),
    "ASPPv1": lambda: branch(AtrousNet(SMALL.vary(atrous="v1"))),
    "ASPPv2": lambda: branch(AtrousNet(SMALL.vary(atrous="v2"))),
    "FuseNet": lambda: fusion(SMALL),
    "FuseNet as published": lambda: fusion(SMALL.vary(is_as_published=True)),
    "share-fcn": lambda: comparison("share-fcn", (8,) * 5, (8, 8, 8)),
    "voi-convnet": voxel_classifier,
    "prenatal-unet": lambda: comparison("prenatal-unet", (4,) * 5, (32, 16, 16)),
    "acnn": lambda: comparison("acnn", (8,) * 3, (8, 8, 8)),
    "scout": scout,
    "scout's overview": lambda: scout(is_overview=True),
}


def steps_to_overfit(problem, max_steps, *, is_cut=False):
    """Or `None`. The cut stops the gradient at the input of each layer, so only heads learn."""
    torch.manual_seed(0)
    network, logits_of, truth = PROBLEMS[problem]()
    layers = [
        each for each in network.modules() if isinstance(each, nn.modules.conv._ConvNd | nn.Linear)
    ]
    for layer in layers if is_cut else ():
        layer.register_forward_pre_hook(lambda _layer, inputs: inputs[0].detach())
    adam = torch.optim.Adam(network.parameters(), 0.01)
    for step in range(max_steps):
        loss = dice_and_entropy_loss(logits_of(), truth)
        if loss < 0.2:
            return step
        adam.zero_grad()
        loss.backward()
        adam.step()
    return None


@pytest.mark.parametrize("problem", PROBLEMS)
def test_a_network_overfits_one_patch_only_through_its_gradients(problem):
    steps = steps_to_overfit(problem, MAX_STEPS)
    assert steps
    assert steps_to_overfit(problem, steps + 5, is_cut=True) is None
