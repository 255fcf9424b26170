import numpy as np
import pytest
import torch

from CatheterSegLib.methods.fusenet.architecture import COMPACT, PAPER
from CatheterSegLib.methods.fusenet.direction_unet import DirectionFusedUNet
from CatheterSegLib.methods.fusenet.networks import FuseNet, PoiFuseNet, SliceUNet
from CatheterSegLib.methods.fusenet.poi import MAX_REGIONS, continuations, select_patches
from CatheterSegLib.methods.fusenet.vgg import VggEncoder
from CatheterSegLib.methods.nn.layers import ConvBlock, slice_triplets, trim_faces


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def test_the_paper_preset_matches_table_4():
    with torch.device("meta"):
        network = PoiFuseNet(PAPER)
    parts = (network.coarse, network.fine.direction, network.fine.pyramid, network.fine)
    millions = [sum(weight.numel() for weight in part.parameters()) / 1e6 for part in parts]
    assert millions == pytest.approx([22.2, 21.7, 5.3, 27.0], rel=0.05)


def test_vgg16_weights_give_vgg16_features():
    layers, inputs = [], 3
    for width, depth in zip((64, 128, 256, 512, 512), (2, 2, 3, 3, 3), strict=True):
        for _ in range(depth):
            layers += [torch.nn.Conv2d(inputs, width, 3, padding=1), torch.nn.ReLU()]
            inputs = width
        layers.append(torch.nn.MaxPool2d(2))
    vgg16, encoder = torch.nn.Sequential(*layers), VggEncoder(PAPER).eval()
    encoder.load_vgg16(vgg16.state_dict(prefix="features."))
    images = torch.rand(1, 3, 32, 32)
    assert torch.allclose(encoder(images)[1][0], vgg16[:-1]((images - 0.449) / 0.226), atol=1e-5)


def test_triplets_take_planes_a_gap_apart_and_repeat_the_edge():
    ramp = torch.arange(6.0)[None, None, :, None].expand(1, 4, 6, 5)
    triplets = slice_triplets(ramp, axis=1, gap=2, chosen=np.s_[::2])
    assert triplets.shape == (3, 3, 4, 5)
    assert triplets[:, :, 0, 0].tolist() == [[0, 0, 2], [0, 2, 4], [2, 4, 5]]


def test_the_slice_unet_answers_at_half_size_for_any_size():
    outputs = SliceUNet(COMPACT)(torch.rand(2, 3, 75, 48))
    assert [tuple(logits.shape[2:]) for logits in outputs] == [(38, 24), (19, 12), (10, 6), (5, 3)]


def test_direction_fusion_puts_each_plane_back_in_its_place(monkeypatch):
    network = DirectionFusedUNet(COMPACT)
    monkeypatch.setattr(network, "_decode", lambda triplets: triplets[:, 1:2].expand(-1, 8, -1, -1))
    patches = torch.rand(2, 1, 8, 8, 8)
    assert torch.allclose(network(patches)[0], 3 * patches)


def test_the_fusenet_has_five_outputs_in_training():
    outputs = FuseNet(COMPACT)(torch.rand(1, 1, 48, 48, 48))
    assert [logits.shape[-1] for logits in outputs] == [48, 48, 48, 24, 12]


@torch.no_grad()
def test_trimming_and_folding_change_no_score():
    network, patches = FuseNet(COMPACT), torch.rand(1, 1, 48, 48, 48)
    torch.nn.init.normal_(network.head.weight)
    network(patches)  # gives the norms statistics to fold
    expected = trim_faces(network.eval()(patches)[0], 8)
    for block in [module for module in network.modules() if isinstance(module, ConvBlock)]:
        block.fold_norm()
    assert torch.allclose(network(patches, trim=8)[0], expected, atol=1e-4)


def test_patches_of_interest_cover_regions_but_not_specks():
    coarse = np.zeros((48, 48, 48))
    assert select_patches(coarse, 32) == set()
    coarse[10:20, 3, 40] = coarse[40, 40, 3] = 1
    assert select_patches(coarse, 32) == {(0, 0, 2), (1, 0, 2)}


def test_only_the_largest_regions_are_kept():
    coarse = np.zeros((16 * 12, 16, 16))
    for index in range(12):
        coarse[16 * index, 0, : 3 + index] = 1
    assert select_patches(coarse, 32) == {(k, 0, 0) for k in range(12 - MAX_REGIONS, 12)}


def test_an_instrument_is_followed_out_of_its_patch():
    marked = np.zeros((32, 32, 32), bool)
    marked[5, 20:, 5] = True
    assert continuations((1, 1, 1), marked) == {(1, 2, 1)}
