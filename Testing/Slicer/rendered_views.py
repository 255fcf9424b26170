"""Slicer's real slice and 3D views, rendered without a window."""

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import vtk_to_numpy


class View:
    def __init__(self, logic, logics, size):
        self.logic, self.renderer = logic, vtk.vtkRenderer()
        logic.SetMRMLApplicationLogic(slicer.app.applicationLogic())
        logic.SetMRMLScene(slicer.mrmlScene)
        logics.AddItem(logic)
        self.window, self.interactor = vtk.vtkRenderWindow(), vtk.vtkRenderWindowInteractor()
        self.window.SetOffScreenRendering(True)
        self.window.SetSize(size, size)
        self.window.AddRenderer(self.renderer)
        self.interactor.SetRenderWindow(self.window)

    def show(self, node, factory_class, managers):
        factory = factory_class.GetInstance()
        factory.SetMRMLApplicationLogic(slicer.app.applicationLogic())
        for manager in managers:
            if not factory.IsDisplayableManagerRegistered(manager):
                factory.RegisterDisplayableManager(manager)
        self.node, self.managers = node, factory.InstantiateDisplayableManagers(self.renderer)
        self.managers.SetMRMLDisplayableNode(node)

    def take_the_mouse(self, style):
        self.style = style
        self.interactor.SetInteractorStyle(vtk.vtkInteractorStyleUser())
        style.SetDisplayableManagers(self.managers)
        style.SetInteractor(self.interactor)

    def click(self, point_world, button="Left"):
        self.window.Render()
        self._send(point_world, "MouseMove", f"{button}ButtonPress", f"{button}ButtonRelease")

    def drag(self, path_world):
        """Yields at each point, with the button down."""
        self.window.Render()
        self._send(path_world[0], "MouseMove", "LeftButtonPress")
        for point in path_world[1:]:
            self._send(point, "MouseMove")
            yield
        self._send(path_world[-1], "LeftButtonRelease")

    def _send(self, point_world, *events):
        self.interactor.SetEventPosition(*np.round(self.pixel_of(point_world)).astype(int).tolist())
        for event in events:
            self.interactor.InvokeEvent(f"{event}Event")

    def pixels(self):
        """RGB, with the top row first."""
        self.window.Render()
        capture = vtk.vtkWindowToImageFilter()
        capture.SetInput(self.window)
        capture.ReadFrontBufferOff()
        capture.Update()
        flat = vtk_to_numpy(capture.GetOutput().GetPointData().GetScalars())
        return np.flipud(flat.reshape(*self.window.GetSize()[::-1], 3)).copy()


class SliceView(View):
    MANAGERS = ("vtkMRMLSegmentationsDisplayableManager2D", "vtkMRMLMarkupsDisplayableManager")

    def __init__(self, name, orientation, size=500):
        logics = slicer.app.applicationLogic().GetSliceLogics()
        super().__init__(slicer.vtkMRMLSliceLogic(), logics, size)
        node = self.logic.AddSliceNode(name)
        node.SetOrientation(orientation)
        self.logic.ResizeSliceNode(size, size)

        self.mapper, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
        self.mapper.SetColorWindow(255)
        self.mapper.SetColorLevel(127.5)
        actor.SetMapper(self.mapper)
        actor.GetProperty().SetDisplayLocationToBackground()
        self.renderer.AddViewProp(actor)
        self.show(node, slicer.vtkMRMLSliceViewDisplayableManagerFactory, self.MANAGERS)
        style = slicer.vtkMRMLSliceViewInteractorStyle()
        style.SetSliceLogic(self.logic)
        self.take_the_mouse(style)

    def pixel_of(self, point_world):
        """From the bottom left."""
        xy_to_ras = slicer.util.arrayFromVTKMatrix(self.node.GetXYToRAS())
        return np.linalg.solve(xy_to_ras, [*point_world, 1])[:2]

    def pixels(self):
        self.mapper.SetInputConnection(self.logic.GetImageDataConnection())
        return super().pixels()


class ThreeDView(View):
    MANAGERS = (
        "vtkMRMLCameraDisplayableManager",
        "vtkMRMLViewDisplayableManager",
        "vtkMRMLSegmentationsDisplayableManager3D",
        "vtkMRMLMarkupsDisplayableManager",
    )

    def __init__(self, size=500):
        logics = slicer.app.applicationLogic().GetViewLogics()
        super().__init__(slicer.vtkMRMLViewLogic(), logics, size)
        node = self.logic.AddViewNode("1")
        node.SetBoxVisible(False)
        node.SetAxisLabelsVisible(False)
        self.show(node, slicer.vtkMRMLThreeDViewDisplayableManagerFactory, self.MANAGERS)
        self.take_the_mouse(slicer.vtkMRMLThreeDViewInteractorStyle())

    def pixel_of(self, point_world):
        self.renderer.SetWorldPoint(*point_world, 1)
        self.renderer.WorldToDisplay()
        return self.renderer.GetDisplayPoint()[:2]


def four_views(size=500):
    planes = {"Red": "Axial", "Green": "Coronal", "Yellow": "Sagittal"}
    return [*(SliceView(*plane, size) for plane in planes.items()), ThreeDView(size)]
