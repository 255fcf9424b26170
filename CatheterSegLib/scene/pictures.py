"""The two slice views that show the catheter straightened, and what lies ahead of its tip."""

import numpy as np
import slicer

from ..core.curves import length_mm
from ..core.result import instrument_colour
from ..core.volume import Volume
from ..guidance import GreyScale, SteadyAxes, Straightener, view_ahead
from ..guidance.ahead import SIDE_MM
from .guides import TARGET_COLOUR
from .layout import AHEAD_VIEW, STRAIGHTENED_VIEW
from .nodes import POINTS, Node, add_scratch_node, remove, set_image, set_points
from .outputs import TIP_COLOUR
from .views import zoom_to_hold

_NOWHERE = np.empty((0, 3))
_BESIDE_MM, _TICK_MM = 6.0, 5.0
# One a millimetre, which is as fine as echo resolves. The view interpolates.
_AHEAD_PIXELS = 41


class Picture:
    """A flat image in a slice view of its own. Places are in mm, to the right and up."""

    def __init__(self, view_name: str, class_name: str, origin_mm: float) -> None:
        self._view_name, self._size_mm = view_name, (SIDE_MM, SIDE_MM)
        # Far from the patient, whose masks and markups show in every view.
        self._origin = np.array([0, origin_mm, 0])
        self._image, self._marks = add_scratch_node(class_name, "picture"), dict[str, Node]()
        self._middle_mm = 0.0
        display = self._image.GetDisplayNode()
        display.SetAutoWindowLevel(False)
        display.SetWindowLevelMinMax(0, 255)

    @property
    def view(self) -> Node:
        """The slice node."""
        return slicer.mrmlScene.GetSingletonNode(self._view_name, "vtkMRMLSliceNode")

    def show(self, pixels: np.ndarray, pixel_mm: float, left_mm: float) -> None:
        """Bytes with the top row first. The middle row is at zero."""
        height_mm, width_mm = pixel_mm * (np.array(pixels.shape[:2]) - 1)
        ijk_to_ras = np.diag([pixel_mm, -pixel_mm, -1, 1])
        ijk_to_ras[:3, 3] = self._origin + [left_mm, height_mm / 2, 0]
        set_image(self._image, pixels[None], ijk_to_ras)
        if (width_mm, height_mm) != self._size_mm:
            self._size_mm, self._middle_mm = (width_mm, height_mm), left_mm + width_mm / 2
            self.fit()

    def mark(
        self, name: str, places_mm: np.ndarray, glyph: str, scale: float, colour: tuple[float, ...]
    ) -> None:
        """Put a set of marks on the image, in the place of the last of that name."""
        if name not in self._marks:
            node = self._marks[name] = add_scratch_node(POINTS, name)
            node.SetLocked(True)
            display = node.GetDisplayNode()
            display.AddViewNodeID(self.view.GetID())
            display.SetPointLabelsVisibility(False)
            display.SetGlyphTypeFromString(glyph)
            display.SetUseGlyphScale(False)
            display.SetGlyphSize(scale)
        self._marks[name].GetDisplayNode().SetSelectedColor(colour)
        set_points(self._marks[name], self._origin + np.reshape(places_mm, (-1, 2)) @ np.eye(2, 3))

    def attach(self, *, is_shown: bool) -> None:
        """Other modules put their volumes in every view, so this is done at each update."""
        kind = "vtkMRMLSliceCompositeNode"
        if composite := slicer.mrmlScene.GetSingletonNode(self._view_name, kind):
            composite.SetDoPropagateVolumeSelection(False)
            composite.SetBackgroundVolumeID(self._image.GetID() if is_shown else None)
        for node in () if is_shown else self._marks.values():
            set_points(node, _NOWHERE)

    def fit(self) -> None:
        """Make the view hold the image."""
        view = self.view
        with slicer.util.NodeModify(view):
            view.SetViewGroup(int(self._origin[1]))  # so that no other view moves it
            view.SetSliceOrigin(0, 0, 0)
            view.SetSliceToRASByNTP(0, 0, 1, 1, 0, 0, *self._origin + [self._middle_mm, 0, 0], 0)
            zoom_to_hold(view, *self._size_mm)

    def remove(self) -> None:
        """Take its nodes out of the scene."""
        remove(self._image, *self._marks.values())


class Pictures:
    """Both pictures. Points are in the volume's own coordinates."""

    def __init__(self) -> None:
        self.straightened = Picture(STRAIGHTENED_VIEW, "vtkMRMLScalarVolumeNode", 3000)
        self.ahead = Picture(AHEAD_VIEW, "vtkMRMLVectorVolumeNode", 4000)
        self.both = (self.straightened, self.ahead)
        self.start_anew(*np.eye(2, 3))

    def start_anew(self, ahead_ras: np.ndarray, aside_ras: np.ndarray) -> None:
        """For another instrument, which is straightened in the plane of these two directions."""
        self._axes = SteadyAxes(aside_ras)
        self._axes.follow(np.array([ahead_ras, np.zeros(3)]))
        self._straightener = Straightener(thickness_mm=1.0, voxel_mm=0.6, axes=self._axes)

    def update(
        self,
        echo: Volume,
        grey: GreyScale,
        line_ras: np.ndarray,
        label: int,
        target_ras: np.ndarray | None,
    ) -> None:
        """Draw both for the next frame. The marks lie beside the catheter, and hide none of it."""
        flat = self._straightener.update(echo, line_ras, grey).volume
        pixels = (255 * grey.scale(flat.voxels.mean(axis=0)[::-1])).astype(np.uint8)
        self.straightened.show(pixels, flat.spacing_kji_mm[-1], flat.origin_ras[0])
        ticks = [(-x, -_BESIDE_MM) for x in np.arange(_TICK_MM, length_mm(line_ras), _TICK_MM)]
        self.straightened.mark("shaft", np.array(ticks), "Sphere3D", 1, instrument_colour(label))
        self.straightened.mark("tip", np.array([0, -_BESIDE_MM]), "Triangle2D", 3, TIP_COLOUR)

        seen = view_ahead(echo, line_ras, self._axes, grey, pixels=_AHEAD_PIXELS)
        pixel_mm, places_mm = seen.volume.spacing_kji_mm[-1], np.empty((0, 2))
        self.ahead.show(seen.picture, pixel_mm, -SIDE_MM / 2)
        self.ahead.mark("heading", np.zeros(2), "Cross2D", 5, TIP_COLOUR)
        if target_ras is not None and (target_ras - line_ras[0]) @ seen.volume.steps_ras[0] > 0:
            places_mm = (pixel_mm * seen.place_of(target_ras) - SIDE_MM / 2) * [1, -1]
        self.ahead.mark("target", places_mm, "Diamond2D", 3, TARGET_COLOUR)
