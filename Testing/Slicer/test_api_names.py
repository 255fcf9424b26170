"""The module uses only names that desktop Slicer 5.10 and 5.12 both have."""

import ast
import re
from functools import reduce
from pathlib import Path

import pytest
import slicer
import vtk

ROOT = Path(__file__).parents[2]
SOURCES = [
    ROOT / "CatheterSeg" / "CatheterSeg.py",
    ROOT / "Testing" / "Slicer" / "smoke.py",
    *ROOT.glob("CatheterSegLib/scene/*.py"),
    *ROOT.glob("CatheterSegLib/gui/*.py"),
]

# What `slicer-core` cannot vouch for, each looked up in Slicer's or CTK's source.
REVIEWED = {
    "ctk.ctkPathLineEdit.Dirs",
    "qt.QCheckBox",
    "qt.QFileDialog.getOpenFileName",
    "qt.QFileDialog.getSaveFileName",
    "qt.QGridLayout",
    "qt.QIcon",
    "qt.QInputDialog.getText",
    "qt.QKeySequence",
    "qt.QObject",
    "qt.QShortcut",
    "qt.QTimer",
    "slicer.app.applicationLogic",
    "slicer.app.connect",
    "slicer.app.layoutManager",
    "slicer.app.processEvents",
    "slicer.modules.plots.logic",
    "slicer.modules.sequences.logic",
    "slicer.modules.sequences.showSequenceBrowser",
}
NEWER_THAN_5_10 = re.compile(
    "LazyImport|executePythonModule|GetTransformedImageData|ShowInAllViewsByDefault"
    "|GetVisibleInAllViews|LineDirection|LineSliceIntersectionPoint"
)


@pytest.fixture(scope="module")
def vtk_members():
    classes = [getattr(slicer, name) for name in dir(slicer) if name.startswith("vtk")]
    classes += [
        vtk.vtkCommand,
        vtk.vtkCoordinate,
        vtk.vtkImageReslice,
        vtk.vtkPiecewiseFunction,
        vtk.vtkRendererCollection,
        vtk.vtkRenderer,
        vtk.vtkRenderWindow,
        vtk.vtkTextActor,
        vtk.vtkTextProperty,
        vtk.vtkVolumeProperty,
        vtk.vtkGeneralTransform,
        vtk.vtkMatrix4x4,
        vtk.vtkPointData,
        vtk.vtkTable,
    ]
    return {member for each in classes for member in dir(each)}


def faults(source, vtk_members):
    attributes = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Attribute)]
    inner = {node.value for node in attributes}
    for node in attributes:
        name = ast.unparse(node)
        if NEWER_THAN_5_10.search(node.attr):
            yield name
        elif node not in inner and re.fullmatch(r"(slicer|qt|ctk)(\.\w+)+", name):
            if not (name in REVIEWED or is_in_wheel(name)):
                yield name
        elif (
            re.match("(Get|Set|Add|Remove|Create)[A-Z]", node.attr) and node.attr not in vtk_members
        ):
            yield name


def is_in_wheel(name):
    """The wheel also repeats `slicer.util` on `slicer` itself, which the desktop does not."""
    path = name.replace("slicer.mrmlScene", "slicer.vtkMRMLScene").split(".")[1:]
    return name.startswith(("slicer.util.", "slicer.vtk", "slicer.mrmlScene")) and (
        reduce(lambda owner, part: getattr(owner, part, None), path, slicer) is not None
    )


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.name)
def test_every_name_exists_on_the_desktop(path, vtk_members):
    assert not list(faults(path.read_text(encoding="utf-8"), vtk_members))


@pytest.mark.parametrize(
    "source",
    [
        "slicer.util.getNod",
        "slicer.getNode",
        "slicer.util.LazyImport",
        "slicer.mrmlScene.Purge",
        "node.SetVisibilty",
        "qt.Signal",
    ],
)
def test_the_check_finds_a_wrong_name(source, vtk_members):
    assert list(faults(source, vtk_members)) == [source]
