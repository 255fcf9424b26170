"""Adds to `slicer-core` the few things that the desktop application provides around the scene."""

import sys
import unittest
from types import ModuleType, SimpleNamespace

import slicer
import vtk

LOGICS = {
    "Colors": "vtkMRMLColorLogic",
    "Volumes": "vtkSlicerVolumesLogic",
    "Markups": "vtkSlicerMarkupsLogic",
    "Segmentations": "vtkSlicerSegmentationsModuleLogic",
    "Sequences": "vtkSlicerSequencesLogic",
    "Tables": "vtkSlicerTablesLogic",
    "Plots": "vtkSlicerPlotsLogic",
    "VolumeRendering": "vtkSlicerVolumeRenderingLogic",
    "Cameras": "vtkSlicerCamerasModuleLogic",
}


class LayoutManager:
    """Has Slicer's layout logic, and of the views only those that a test has rendered."""

    def __init__(self, scene):
        self.logic, self.slices, self.three_d = slicer.vtkMRMLLayoutLogic(), {}, []
        self.logic.SetMRMLScene(scene)

    @property
    def threeDViewCount(self):
        return len(self.three_d)

    def threeDWidget(self, number):
        return SimpleNamespace(threeDView=lambda: self.three_d[number])

    def sliceViewNames(self):
        return tuple(self.slices)

    def sliceWidget(self, name):
        return SimpleNamespace(sliceView=lambda: self.slices[name])


def new_scene(temporary_folder):
    """A real MRML scene with its logics, as `slicer.mrmlScene`."""
    scene = slicer.vtkMRMLScene()
    cache, data_io = slicer.vtkCacheManager(), slicer.vtkDataIOManager()
    cache.SetRemoteCacheDirectory(str(temporary_folder))
    data_io.SetCacheManager(cache)
    scene.SetCacheManager(cache)
    scene.SetDataIOManager(data_io)

    application = slicer.vtkSlicerApplicationLogic()
    application.SetMRMLScene(scene)
    application.SetTemporaryPath(str(temporary_folder))
    application.SetSliceLogics(vtk.vtkCollection())
    application.SetViewLogics(vtk.vtkCollection())
    slicer.vtkMRMLSliceNode.AddDefaultSliceOrientationPresets(scene)

    modules = SimpleNamespace()
    for name, class_name in LOGICS.items():
        logic = getattr(slicer, class_name)()
        logic.SetMRMLApplicationLogic(application)
        application.SetModuleLogic(name, logic)
        logic.SetMRMLScene(scene)
        setattr(modules, name.lower(), SimpleNamespace(logic=lambda logic=logic: logic))

    modules.sequences.showSequenceBrowser = lambda _browser: None
    slicer.mrmlScene, slicer.modules = scene, modules
    slicer.app = SimpleNamespace(
        slots=(slots := {}),
        connect=slots.__setitem__,
        layoutManager=lambda manager=LayoutManager(scene): manager,  # noqa: B008
        applicationLogic=lambda: application,
        processEvents=lambda: None,
        topLevelWidgets=list,
        testingEnabled=lambda: True,
    )
    return scene


class ScriptedLoadableModule:
    def __init__(self, parent):
        self.parent = parent


class ScriptedLoadableModuleWidget:
    def __init__(self, parent):
        self.parent, self.layout = parent, parent.layout()

    def setup(self):
        pass


class ScriptedLoadableModuleLogic:
    def getParameterNode(self):
        name, kind = type(self).__name__.removesuffix("Logic"), "vtkMRMLScriptedModuleNode"
        if node := slicer.mrmlScene.GetSingletonNode(name, kind):
            return node
        node = getattr(slicer, kind)()
        node.SetSingletonTag(name)
        node.SetAttribute("ModuleName", name)
        return slicer.mrmlScene.AddNode(node)


class ScriptedLoadableModuleTest(unittest.TestCase):
    def delayDisplay(self, message):
        pass


def install():
    """Make `import CatheterSeg` possible."""
    import pythonqt
    import slicer_widgets

    i18n = ModuleType("slicer.i18n")
    i18n.tr, i18n.translate = (lambda text: text), (lambda _context, text: text)
    sys.modules["slicer.i18n"] = i18n
    sys.modules["slicer.ScriptedLoadableModule"] = sys.modules[__name__]
    sys.modules["qt"], sys.modules["ctk"] = pythonqt, slicer_widgets
