"""Comparing and fine-tuning from the panel, in the bench's real worker."""

import numpy as np
import pytest
import slicer
import tubes
import user

from CatheterSegLib import InputError
from CatheterSegLib.annotation.draft import Draft
from CatheterSegLib.core.case import Case
from CatheterSegLib.io.cases import write_case
from CatheterSegLib.scene.comparison import Comparison
from CatheterSegLib.scene.loading import add_volume
from CatheterSegLib.utils.progress import silent
from CatheterSegLib.worker import bench_tasks


@pytest.fixture
def a_labelled_folder(tmp_path):
    for shift_mm in range(4):
        volume = tubes.echo(tubes.arc(shift_mm), seed=shift_mm)
        case = Case(volume, (volume.voxels == 220).astype(np.uint8), (tubes.arc(shift_mm),))
        write_case(case, tmp_path / "cases", f"case_{shift_mm}")
    write_case(Case(tubes.echo(faint=None, seed=9), None, ()), tmp_path / "cases", "empty")
    return tmp_path / "cases"


@pytest.fixture
def compared(done, a_tube):
    """A right answer, a shifted one and none, with no run."""
    echoes = {"right": a_tube, "<b>off</b>": tubes.echo(tubes.arc(2)), "none": tubes.echo()}
    answers = {n: (Draft.of(tubes.segment_by_grey(e, silent)), 0.5) for n, e in echoes.items()}
    done.session.bench.comparison = Comparison(done.session.settings.volume, answers)
    done.settle()
    return done


def column(panel, title):
    headings, *rows = panel.session.bench.table
    return [row[headings.index(title)] for row in rows]


def tick(panel, *names):
    for box in panel.frame.findChildren(type(panel.ui.followCheckBox.target)):
        if box.text in names:
            box.click()
    panel.settle()


def test_a_method_that_a_scene_names_is_never_imported(done, tmp_path):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'imported')!r}, 'w').close()")
    done.session.settings.compared_methods = [f"{tmp_path / 'mine.py'}:predict"]
    done.press("compare")
    assert "There is no method" in done.ui.benchLabel.text
    assert not (tmp_path / "imported").exists()


def test_a_typed_function_is_compared_and_never_saved(scene, done, tmp_path):
    (tmp_path / "mine.py").write_text("def predict(volume): return volume.voxels == 220")
    done.set("functionEdit", text=f"{tmp_path / 'mine.py'}:predict")
    done.press("compare")
    assert column(done, "Method") == ["mine:predict"]
    assert float(column(done, "Dice")[0]) > 0.5
    scene.SetSaveToXMLString(True)
    scene.Commit()
    assert "mine.py" not in scene.GetSceneXMLString()


def test_ticked_methods_get_a_colour_and_a_row_each(done):
    done.press("compare")
    assert done.ui.benchLabel.text == "Tick the methods to compare."
    tick(done, "classic", "hough")
    done.press("compare")
    assert column(done, "Method") == ["classic", "hough"]
    assert float(column(done, "Dice")[0]) > 0.5
    segmentation = slicer.util.getNode("Echo comparison").GetSegmentation()
    assert len({segmentation.GetSegment(name).GetColor() for name in ("classic", "hough")}) == 2
    assert done.session.bench.runner.worker.process is None


def test_overlapping_results_are_all_shown_whole(compared, a_tube):
    node, volume_node = slicer.util.getNode("Echo comparison"), compared.session.settings.volume
    shown = slicer.util.arrayFromSegmentBinaryLabelmap(node, "right", volume_node)
    assert np.array_equal(shown > 0, a_tube.voxels == 220)


def test_the_table_follows_its_reference_and_keeps_names_as_text(compared):
    assert column(compared, "Dice")[::2] == ["1.000", "0.000"]
    assert column(compared, "Tip error (mm)")[::2] == ["0.0", "missed"]
    assert "&lt;b&gt;off" in compared.ui.benchTable.text
    compared.press("swap")
    assert float(column(compared, "Tip error (mm)")[0]) > 30
    compared.set("referenceComboBox", currentText="<b>off</b>")
    assert column(compared, "Dice")[1] == "1.000"


def test_a_loaded_mask_or_curve_can_be_the_reference(scene, compared, a_tube, a_transform):
    mask = (a_tube.voxels == 220).astype(np.uint8)
    truth = slicer.util.addVolumeFromArray(
        mask, a_tube.ijk_to_ras, "Truth", "vtkMRMLLabelMapVolumeNode"
    )
    curve = scene.AddNewNodeByClass("vtkMRMLMarkupsCurveNode", "Traced")
    slicer.util.updateMarkupsControlPointsFromArray(curve, tubes.arc(2))
    compared.settle()
    compared.set("referenceComboBox", currentText="Truth")
    assert column(compared, "Dice")[0] == "1.000"
    compared.set("referenceComboBox", currentText="Traced")
    assert "Dice" not in compared.session.bench.table[0]
    assert float(column(compared, "Tip error (mm)")[1]) < 1.5
    truth.SetAndObserveTransformNodeID(a_transform[0].GetID())
    with pytest.raises(InputError, match="same transform"):
        compared.session.bench.comparison.table(truth)


def test_a_comparison_does_not_outlive_its_volume(scene, compared, a_tube):
    compared.session.choose_volume(add_volume(a_tube, "Other"))
    compared.settle()
    assert compared.ui.benchTable.text == ""
    assert scene.GetNumberOfNodesByClass("vtkMRMLSegmentationNode") == 1
    assert user.points(slicer.util.getNode("Echo Instrument 1")).size


def test_a_folder_is_compared_in_the_background(panel, a_labelled_folder):
    tick(panel, "pca", "hough")
    panel.set("casesEdit", currentPath=str(a_labelled_folder))
    panel.press("compareFolder", wait=False)
    panel.press("apply")
    assert panel.ui.resultLabel.text.startswith("Instrument 1")
    assert [cell[-2:] for cell in column(panel, "Success rate")] == ["/4", "/4"]
    assert (a_labelled_folder / "review" / "comparison" / "cases.csv").exists()


def test_fine_tuning_gives_before_and_after_and_a_model_to_use(panel, a_labelled_folder):
    panel.set("methodComboBox", currentText="classic")
    panel.set("casesEdit", currentPath=str(a_labelled_folder))
    panel.set("effortSlider", value=0.05)
    panel.press("tune", wait=False)
    child = panel.session.bench.runner.worker.process.child
    panel.press("stopBench")
    assert child.wait(60) is not None

    panel.press("tune")
    assert column(panel, "Method") == ["before", "after"]
    assert "alarms" in panel.ui.benchLabel.text
    assert panel.session.settings.model == ""
    panel.press("useModel")
    assert panel.session.settings.model_path.is_relative_to(a_labelled_folder)
    assert panel.ui.benchLabel.text.endswith("is in use.")

    panel.set("ownCheckBox", checked=True)
    panel.press("compareFolder")
    assert "was trained or tuned on" in panel.ui.benchLabel.text


def test_backgrounds_give_a_model_to_use(panel, worker, a_folder, monkeypatch):
    requests = []

    def train(request, _progress):
        requests.append(request)
        return request.start

    monkeypatch.setattr(bench_tasks, "train", train)
    monkeypatch.setattr("CatheterSegLib.gui.bench_section.has_torch", lambda: True)
    monkeypatch.setattr(panel.session.bench.runner, "worker", worker)
    panel.set("methodComboBox", currentText="classic")
    assert not panel.ui.learnBackgroundsButton.enabled
    panel.set("backgroundsEdit", currentPath=str(a_folder))
    for _ in range(2):
        panel.press("learnBackgrounds")
    first, again = requests
    assert [path.name for path in first.backgrounds.paths] == ["a.nrrd", "b.nrrd", "c.nrrd"]
    assert first.folder == again.folder
    panel.press("useModel")
    assert panel.session.settings.model_path == first.start
