"""Slicer's real slice and 3D views, rendered without a window."""

from xml.etree import ElementTree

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

    def renderWindow(self):
        return self.window

    def scheduleRender(self):
        pass

    def resize(self, width, height):
        self.window.SetSize(width, height)

    def captions(self):
        texts = (prop for prop in self.renderer.GetViewProps() if prop.IsA("vtkTextActor"))
        return [
            each.GetInput() for each in texts if each.GetVisibility() and not each.GetPickable()
        ]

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
        if node := slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode"):
            self.logic.SetSliceNode(node)
        else:
            node = self.logic.AddSliceNode(name)
            node.SetOrientation(orientation)
        slicer.app.layoutManager().slices[name] = self
        self.logic.ResizeSliceNode(size, size)

        self.mapper, actor = vtk.vtkImageMapper(), vtk.vtkActor2D()
        self.mapper.SetColorWindow(255)
        self.mapper.SetColorLevel(127.5)
        self.actor = actor
        actor.SetMapper(self.mapper)
        actor.GetProperty().SetDisplayLocationToBackground()
        self.renderer.AddViewProp(actor)
        self.show(node, slicer.vtkMRMLSliceViewDisplayableManagerFactory, self.MANAGERS)
        style = slicer.vtkMRMLSliceViewInteractorStyle()
        style.SetSliceLogic(self.logic)
        self.take_the_mouse(style)

    def resize(self, width, height):
        super().resize(width, height)
        self.logic.ResizeSliceNode(width, height)

    def pixel_of(self, point_world):
        """From the bottom left."""
        xy_to_ras = slicer.util.arrayFromVTKMatrix(self.node.GetXYToRAS())
        return np.linalg.solve(xy_to_ras, [*point_world, 1])[:2]

    def pixels(self):
        self.mapper.SetInputConnection(image := self.logic.GetImageDataConnection())
        self.actor.SetVisibility(image is not None)
        return super().pixels()


class ThreeDView(View):
    MANAGERS = (
        "vtkMRMLCameraDisplayableManager",
        "vtkMRMLViewDisplayableManager",
        "vtkMRMLVolumeRenderingDisplayableManager",
        "vtkMRMLSegmentationsDisplayableManager3D",
        "vtkMRMLMarkupsDisplayableManager",
    )

    def __init__(self, size=500):
        logics = slicer.app.applicationLogic().GetViewLogics()
        super().__init__(slicer.vtkMRMLViewLogic(), logics, size)
        self.logic.AddViewNode("1")  # which only updates the node if the layout has made it
        node = slicer.mrmlScene.GetSingletonNode("1", "vtkMRMLViewNode")
        slicer.app.layoutManager().three_d.append(self)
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


def lay_out(width, height):
    """Make and size the views of Slicer's present layout, as Qt would. Returns them and where."""
    manager, placed = slicer.app.layoutManager(), {}

    def place(element, left, top, width, height):
        if element.tag == "layout":
            is_row = element.get("type") == "horizontal"
            sizes = np.cumsum([0, *(int(item.get("splitSize", 1)) for item in element)])
            edges = (sizes * (width if is_row else height) // sizes[-1]).tolist()
            for item, start, stop in zip(element, edges, edges[1:], strict=False):
                if is_row:
                    place(item[0], left + start, top, stop - start, height)
                else:
                    place(item[0], left, top + start, width, stop - start)
            return
        name = element.get("singletontag")
        if element.get("class") == "vtkMRMLSliceNode":
            view = manager.slices.get(name) or SliceView(name, "Axial")
        elif element.get("class") == "vtkMRMLViewNode":
            view = manager.three_d[0] if manager.three_d else ThreeDView()
        else:
            return  # slicer-core has no plot views
        view.resize(width - 2, height - 2)
        placed[name] = view, (left + 1, top + 1)

    description = manager.logic.GetLayoutNode().GetCurrentLayoutDescription()
    place(ElementTree.fromstring(description), 0, 0, width, height)
    return placed
