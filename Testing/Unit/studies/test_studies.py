from dataclasses import replace

import numpy as np
import pytest
import torch
from case_folders import read_table, tube_case, write_cases

from CatheterSegLib import segment
from CatheterSegLib.cli import main
from CatheterSegLib.dataset import read_dataset
from CatheterSegLib.io.models import read_model
from CatheterSegLib.methods.fusenet.architecture import COMPACT
from CatheterSegLib.methods.fusenet.atrous import AtrousNet
from CatheterSegLib.methods.fusenet.networks import PoiFuseNet
from CatheterSegLib.studies import networks, rivals, voxels
from CatheterSegLib.studies.running import run_studies
from CatheterSegLib.studies.setting import Setting
from CatheterSegLib.studies.table import STUDIES
from CatheterSegLib.training.deep.recipes import RECIPES


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return read_dataset(write_cases(tmp_path_factory.mktemp("cases"), "abc"))


@pytest.fixture
def a_setting(cases, tmp_path, monkeypatch):
    """A step or so on two small cases, for one gap."""
    compact = RECIPES["compact"]
    stages = tuple(replace(stage, steps=1, batch=2, size=16) for stage in compact.stages)
    small = replace(COMPACT, patch_core=16, patch_margin=0)
    monkeypatch.setitem(
        RECIPES, "compact", replace(compact, architecture=small, stages=stages, voxel_mm=3.0)
    )
    monkeypatch.setattr(networks, "GAPS", [0])
    monkeypatch.setattr(voxels, "THRESHOLD_SAMPLES", 4000)
    return Setting(tmp_path, simulated=0, effort=0.01, training_cases=cases[1:])


def test_a_study_runs_from_the_command_line(tmp_path, capsys):
    folder = write_cases(tmp_path / "cases", "a")
    assert main(["study", "2019-fitters", str(folder), "-o", str(tmp_path)]) == 0
    rows = {row["method"]: row for row in read_table(tmp_path / "2019-fitters/cases.csv")}
    assert float(rows["R-2"]["skeleton_error_mm"]) > float(rows["SR-3"]["skeleton_error_mm"])
    assert "| R-2, refined" in capsys.readouterr().out


def test_the_2019_classifiers_differ_only_as_named(a_setting, cases):
    (evaluation,) = run_studies(["2019-classifiers"], cases[:1], a_setting)
    assert all(row.scores.f1 > 0.6 and row.scores.found is None for row in evaluation.rows)
    sizes = {arm.name: arm.facts["features"] for arm in voxels.scales(a_setting)}
    assert (len(sizes), sizes["hessian SS-11"], sizes["hessian MS-11"]) == (24, 6, 18)
    assert [arm.facts["features"] for arm in voxels.families(a_setting)] == [100, 12, 24, 16, 48, 4]


def test_each_trained_2021_arm_gives_scores_of_its_own(a_setting):
    volume = tube_case(0).volume
    for name in ("slices", "directions", "transfer", "aspp", "networks", "losses"):
        arms = STUDIES[f"2021-{name}"].arms(a_setting)
        scores = {arm.run(volume).voxel_scores.voxels.tobytes() for arm in arms}
        assert len(scores) == len(arms) > 1, name

    ensemble = read_model(a_setting.runs / "ensemble/model.npz").arrays
    for part, run in (("direction", "direction-d3"), ("pyramid", "pyramid")):
        alone = read_model(a_setting.runs / run / "model.npz").arrays
        assert all(np.array_equal(ensemble[n], alone[n]) for n in alone if f".{part}." in n)


def test_the_learnt_methods_share_one_budget(a_setting, monkeypatch):
    recipes, requests = [], []
    monkeypatch.setattr(Setting, "train_network", lambda _, recipe, _name: recipes.append(recipe))
    monkeypatch.setattr(rivals, "train", lambda request, _progress: requests.append(request))
    monkeypatch.setattr(rivals.Runner, "of", lambda method, *_, **__: method)
    arms = rivals.arms(replace(a_setting, simulated=7, effort=0.5, preset="paper"))
    assert (arms[0], len(arms), recipes[0].imagenet) == ("poi-fusenet", 7, True)
    assert {each.cases for each in recipes} == {each.simulated for each in requests} == {7}
    assert recipes[-1].stages == RECIPES["acnn"].scale(0.5).stages


def test_each_loss_gets_the_whole_of_the_fusions_schedule(tmp_path, monkeypatch):
    runs = {}
    monkeypatch.setattr(
        networks._Runs, "train", lambda _, name, stages, *_a, **_k: runs.update({name: stages})
    )
    monkeypatch.setattr(networks, "_arm", lambda *_: None)
    networks.losses(Setting(tmp_path))
    for loss in networks.LOSSES.values():
        assert runs[f"loss-{loss}"][-1] == replace(runs["fusenet"][0], loss=loss)


def test_aspp_reads_no_tap_that_its_training_patches_could_not_reach():
    torch.manual_seed(0)
    network = AtrousNet(COMPACT.vary(atrous="v1"))
    network(torch.rand(2, 1, 32, 32, 32))[1][0].square().sum().backward()
    for conv in network.pyramid.convs[2:]:
        is_unreached = (conv.weight.grad == 0).all(0).all(0)
        assert is_unreached.sum() == 26
        assert not conv.weight[:, :, is_unreached].any()


@pytest.mark.parametrize("kind", ["v1", "v2"])
def test_aspp_scores_a_patch_alone_as_it_does_in_a_batch(kind):
    torch.manual_seed(0)
    network, patches = AtrousNet(COMPACT.vary(atrous=kind)).eval(), torch.rand(2, 1, 16, 16, 16)
    for conv in network.pyramid.convs:
        conv.reset_parameters()
    assert torch.allclose(network(patches[:1])[0], network(patches)[0][:1], atol=1e-4)


def test_the_additions_lead_from_the_paper_to_our_method(tmp_path):
    volume, arms = tube_case(0).volume, STUDIES["2021-additions"].arms(Setting(tmp_path))
    assert [arm.name for arm in arms][:3] == ["As published", "And patches", "And vote"]
    assert arms[-2].provenance()["without"] == ["outline"]
    for arm, as_published in ((arms[0], True), (arms[-1], False)):
        whole = segment(volume, "poi-fusenet", as_published=as_published)
        assert np.array_equal(arm.run(volume).result.mask, whole.mask)


def test_without_direction_fusion_the_planes_stay_apart():
    patches = torch.rand(1, 1, 16, 16, 16).repeat(2, 1, 1, 1, 1)
    patches[1, :, :, 5] = 0
    for fuses, planes in ((False, 1), (True, 16)):
        architecture = replace(COMPACT, direction_gap=0, fuses_directions=fuses, answer="direction")
        first, second = PoiFuseNet(architecture).eval().patch_logits(patches, 0)[:, 0]
        assert ((first - second).abs().amax(dim=(0, 2)) > 1e-5).sum() == planes


def test_only_an_exhaustive_search_scores_every_voxel(tmp_path):
    volume = tube_case(0).volume.with_voxels(np.zeros((30, 30, 30), np.uint8))
    every_patch, poi, *_ = networks.poi(Setting(tmp_path))
    assert every_patch.run(volume).voxel_scores.voxels.all()
    assert not poi.run(volume).voxel_scores.voxels.any()
