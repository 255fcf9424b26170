"""The echo behind a plane, volume-rendered: bronze at the cut, and blue and darker with depth."""

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from ..core.volume import Volume
from ..guidance import GreyScale
from .nodes import Node, add_scratch_node, from_world, remove, set_image
from .planes import Planes

# A fixed count, so that a frame takes the same time whatever the volume's size.
_SHAPE = (24, 96, 96)
_LAYER_STEPS = 1.7
MIN_SIDE_MM = 96.0
_RGB_AT_DEPTH = {
    0.0: (255, 226, 180),
    0.12: (215, 150, 85),
    0.35: (120, 100, 110),
    0.6: (55, 70, 120),
    1.0: (20, 28, 60),
}


class Cutaway:
    """It renders a coloured copy, so the user's volume and its display stay as they are."""

    def __init__(self, view_node: Node) -> None:
        self.node = add_scratch_node("vtkMRMLVectorVolumeNode", "cutaway")
        self._property = add_scratch_node("vtkMRMLVolumePropertyNode", "cutaway")
        opacity, look = vtk.vtkPiecewiseFunction(), self._property.GetVolumeProperty()
        for level, value in ((0, 0.0), (70, 0.0), (100, 0.1), (140, 0.45), (255, 0.9)):
            opacity.AddPoint(level, value)
        self._property.SetScalarOpacity(opacity)
        look.SetInterpolationTypeToLinear()
        look.IndependentComponentsOff()
        look.SetShade(True)
        look.SetAmbient(0.5)
        look.SetDiffuse(0.6)
        look.SetSpecular(0.1)
        self._display = add_scratch_node("vtkMRMLGPURayCastVolumeRenderingDisplayNode", "cutaway")
        self._display.SetAndObserveVolumePropertyNodeID(self._property.GetID())
        self._display.AddViewNodeID(view_node.GetID())
        self._display.SetVisibility(False)
        self.node.AddAndObserveDisplayNodeID(self._display.GetID())

    def update(
        self, volume_node: Node, echo: Volume, grey: GreyScale, planes: Planes, reach_mm: float
    ) -> None:
        """Show the box behind the plane along the catheter."""
        step_mm = max(MIN_SIDE_MM, 2 * reach_mm) / _SHAPE[-1]
        steps = step_mm * np.array([-_LAYER_STEPS * planes.normal, -planes.up, planes.right])
        origin = planes.centre - (_SHAPE[-1] - 1) / 2 * (steps[1] + steps[2])
        origin_ras, *next_ras = from_world(np.vstack([origin, origin + steps]), volume_node)
        box = Volume.from_steps(np.broadcast_to(0, _SHAPE), next_ras - origin_ras, origin_ras)
        levels, greys = _sample(echo, box, grey.black), grey.scale(np.arange(256))
        if levels.dtype != np.uint8:  # bytes are scaled by the palette, which is quicker
            levels, greys = 255 * grey.scale(levels), np.linspace(0, 1, 256)
        levels, colours = _smooth(levels.astype(np.uint16)), _palette(greys, grey.tissue)
        rgba = np.array([row.take(plane) for row, plane in zip(colours, levels, strict=True)])
        self.node.SetAndObserveTransformNodeID(volume_node.GetTransformNodeID())
        set_image(self.node, rgba[..., None].view(np.uint8), box.ijk_to_ras)
        self._display.SetVisibility(True)

    def hide(self) -> None:
        """Until the next `update`."""
        self._display.SetVisibility(False)

    def remove(self) -> None:
        """Take its nodes out of the scene."""
        remove(self.node, self._property)


def _sample(echo: Volume, box: Volume, black: float) -> np.ndarray:
    """The nearest voxels will do, as they are smoothed next. VTK reads in place."""
    image, reslice = vtk.vtkImageData(), vtk.vtkImageReslice()
    image.SetDimensions(echo.voxels.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(echo.voxels.ravel()))
    reslice.SetInputData(image)
    to_echo = np.linalg.solve(echo.ijk_to_ras, box.ijk_to_ras)
    reslice.SetResliceAxes(slicer.util.vtkMatrixFromArray(to_echo))
    reslice.SetOutputOrigin(0, 0, 0)
    reslice.SetOutputSpacing(1, 1, 1)
    reslice.SetOutputExtent([end for side in _SHAPE[::-1] for end in (0, side - 1)])
    reslice.SetBackgroundLevel(black)
    reslice.SetEnableSMP(False)  # at this size, threads cost more than they save
    reslice.SetNumberOfThreads(1)
    reslice.Update()
    return vtk_to_numpy(reslice.GetOutput().GetPointData().GetScalars()).reshape(_SHAPE)


def _smooth(levels: np.ndarray) -> np.ndarray:
    """By 1, 2, 1 along each axis, or speckle would hide the walls."""
    for axis in range(3):
        rows = levels.swapaxes(0, axis)
        pairs = rows[:-1] + rows[1:]
        rows[1:-1] = (pairs[:-1] + pairs[1:]) >> 2
    return levels


def _palette(levels: np.ndarray, tissue: float) -> np.ndarray:
    """RGBA as one uint32, by depth and level. The alpha of the faintest tissue is 128."""
    depths = np.linspace(0, 1, _SHAPE[0])
    channels = zip(*_RGB_AT_DEPTH.values(), strict=True)
    rgb = np.array([np.interp(depths, list(_RGB_AT_DEPTH), each) for each in channels]).T
    rgba = np.empty((len(depths), len(levels), 4), np.uint8)
    rgba[..., :3] = rgb[:, None] * np.interp(levels, [0, tissue, 1], [0.5, 0.7, 1])[:, None]
    rgba[..., 3] = np.interp(levels, [0, tissue, 1], [0, 128, 255])
    return rgba.view(np.uint32)[..., 0]
