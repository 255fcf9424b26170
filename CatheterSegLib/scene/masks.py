"""The two kinds of mask node. Both touch only the instruments that they are told of."""

from collections.abc import Callable, Sequence

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

from ..annotation.draft import NO_VOXELS, Trace, is_same
from ..core.result import instrument_colour, instrument_name
from ..core.volume import Volume, nonzero_kji
from ..io.segmentations import TERMINOLOGY, segment_id
from ..utils.errors import InputError
from .inputs import has_image, ijk_to_ras_of
from .nodes import Node, add_node, set_image

MASK_CLASSES = {"segmentation": "vtkMRMLSegmentationNode", "labelmap": "vtkMRMLLabelMapVolumeNode"}
# Surface nets. Slicer's default surface takes four times as long, which a drag would feel.
_QUICK_SURFACE = {"Conversion method": "1", "SurfaceNets smoothing": "1"}


def mask_class(output: str) -> str:
    """The node class for the setting `output`."""
    if output not in MASK_CLASSES:
        raise InputError(
            _("There is no output '{}'. Choose from: {}.").format(output, ", ".join(MASK_CLASSES))
        )
    return MASK_CLASSES[output]


def add_mask(output: str, volume_node: Node, name: str = "instruments") -> Node:
    """Add an empty segmentation or label map that lies on the volume."""
    node = add_node(mask_class(output), name, volume_node)
    if not is_label_map(node):
        node.SetReferenceImageGeometryParameterFromVolumeNode(volume_node)
        # Thin enough to judge the echo under it, and to reach the curve's points in 3D.
        node.GetDisplayNode().SetOpacity2DFill(0.15)
        node.GetDisplayNode().SetOpacity3D(0.6)
    return node


class SegmentationMask:
    """A segmentation node, with a segment for each instrument."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def read(self, label: int, grid: Volume) -> np.ndarray:
        """The indices on `grid` of an instrument's voxels."""
        return self._read_segment(segment_id(label), grid)

    def read_all(self, grid: Volume) -> np.ndarray:
        """The indices on `grid` of every segment's voxels."""
        return np.concatenate([NO_VOXELS, *self.read_others((), grid).values()])

    def read_others(self, labels: Sequence[int], grid: Volume) -> dict[str, np.ndarray]:
        """The voxels of the segments that a user has added and painted, by their ID."""
        own = list(map(segment_id, labels))
        others = [each for each in self._node.GetSegmentation().GetSegmentIDs() if each not in own]
        return {each: kji for each in others if len(kji := self._read_segment(each, grid))}

    def write(self, traces: Sequence[Trace], gone: Sequence[int], grid: Volume) -> None:
        """Set the traces' segments, and remove those of the labels that are `gone`."""
        segmentation = self._node.GetSegmentation()
        converter = slicer.vtkSegmentationConverter
        whole = _image(grid, np.zeros(3, int), np.array(grid.voxels.shape))
        segmentation.SetConversionParameter(
            converter.GetReferenceImageGeometryParameterName(),
            converter.SerializeImageGeometry(whole),
        )
        for label in gone:
            if segmentation.GetSegment(segment_id(label)):
                segmentation.RemoveSegment(segment_id(label))
        for trace in traces:
            label = trace.label
            if not segmentation.GetSegment(segment_id(label)):
                self.add_segment(
                    segment_id(label), instrument_name(label), instrument_colour(label)
                )
            self.fill_segment(segment_id(label), trace.voxels_kji, grid)

    def add_segment(self, identifier: str, name: str, colour: tuple[float, ...]) -> None:
        """From then on Slicer keeps its surface up to date, unless the user turns that off."""
        segmentation = self._node.GetSegmentation()
        if not segmentation.GetNumberOfSegments():
            for parameter in _QUICK_SURFACE.items():
                segmentation.SetConversionParameter(*parameter)
        segmentation.AddEmptySegment(identifier, name, colour)
        segmentation.GetSegment(identifier).SetTerminology(TERMINOLOGY)
        segmentation.CreateRepresentation("Closed surface")

    def fill_segment(self, identifier: str, voxels_kji: np.ndarray, grid: Volume) -> None:
        """Replace a segment's voxels."""
        slicer.vtkSlicerSegmentationsModuleLogic.SetBinaryLabelmapToSegment(
            _cropped_image(voxels_kji, grid), self._node, identifier
        )

    def _read_segment(self, identifier: str, grid: Volume) -> np.ndarray:
        segment = self._node.GetSegmentation().GetSegment(identifier)
        image = segment and segment.GetRepresentation("Binary labelmap")
        if not image or image.IsEmpty() or image.GetPointData().GetScalars() is None:
            return NO_VOXELS
        matrix = vtk.vtkMatrix4x4()
        image.GetImageToWorldMatrix(matrix)
        ijk_to_ras = slicer.util.arrayFromVTKMatrix(matrix)
        ijk_to_ras[:, 3] = ijk_to_ras @ [*image.GetExtent()[::2], 1]
        values = vtk_to_numpy(image.GetPointData().GetScalars())
        marked = values.reshape(image.GetDimensions()[::-1]) == segment.GetLabelValue()
        return _on_grid(marked, ijk_to_ras, grid)


class LabelMapMask:
    """A label map node, with a value for each instrument."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def read(self, label: int, grid: Volume) -> np.ndarray:
        """The indices on `grid` of an instrument's voxels."""
        return self._read_where(lambda values: values == label, grid)

    def read_all(self, grid: Volume) -> np.ndarray:
        """The indices on `grid` of every labelled voxel."""
        return self._read_where(lambda values: values > 0, grid)

    def read_others(self, labels: Sequence[int], grid: Volume) -> dict[str, np.ndarray]:
        """Nothing: a label map has no segments of a user's own."""
        return {}

    def write(self, traces: Sequence[Trace], gone: Sequence[int], grid: Volume) -> None:
        """Set the traces' voxels, and clear those of the labels that are `gone`."""
        node, values = self._node, np.zeros(grid.voxels.shape, np.uint8)
        if has_image(node) and is_same(ijk_to_ras_of(node), grid.ijk_to_ras):
            old = slicer.util.arrayFromVolume(node)
            values = old.copy() if old.shape == values.shape else values
        for label in (*gone, *(trace.label for trace in traces)):
            values[values == label] = 0
        for trace in traces:
            values[tuple(trace.voxels_kji.T)] = trace.label
        set_image(node, values, grid.ijk_to_ras)

    def _read_where(self, test: Callable[[np.ndarray], np.ndarray], grid: Volume) -> np.ndarray:
        if not has_image(self._node):
            return NO_VOXELS
        marked = test(slicer.util.arrayFromVolume(self._node))
        return _on_grid(marked, ijk_to_ras_of(self._node), grid)


def mask_in(node: Node) -> SegmentationMask | LabelMapMask:
    """The reader and writer for a mask node of either kind."""
    return LabelMapMask(node) if is_label_map(node) else SegmentationMask(node)


def is_label_map(node: Node) -> bool:
    """Whether a mask node is a label map, and not a segmentation."""
    return bool(node.IsA(MASK_CLASSES["labelmap"]))


def _image(grid: Volume, start_kji: np.ndarray, stop_kji: np.ndarray) -> Node:
    image = slicer.vtkOrientedImageData()
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(grid.ijk_to_ras))
    image.SetExtent(np.column_stack([start_kji, stop_kji - 1])[::-1].ravel().tolist())
    return image


def _cropped_image(voxels_kji: np.ndarray, grid: Volume) -> Node:
    """Only the box around the voxels, which is what keeps a drag quick."""
    corners_kji = voxels_kji if len(voxels_kji) else np.zeros((1, 3), int)
    start_kji, stop_kji = corners_kji.min(axis=0), corners_kji.max(axis=0) + 1
    values = np.zeros(stop_kji - start_kji, np.uint8)
    values[tuple((voxels_kji - start_kji).T)] = 1
    image = _image(grid, start_kji, stop_kji)
    image.GetPointData().SetScalars(numpy_to_vtk(values.ravel(), deep=True))
    return image


def _on_grid(marked: np.ndarray, ijk_to_ras: np.ndarray, grid: Volume) -> np.ndarray:
    """Slicer may have flipped or cropped the mask, and a user may have resampled it."""
    own_ijk = nonzero_kji(marked).T[::-1]
    if not own_ijk.size:
        return NO_VOXELS
    to_grid = np.linalg.solve(grid.ijk_to_ras, ijk_to_ras)
    if is_same(to_grid, steps := to_grid.round()) and is_same(abs(np.linalg.det(to_grid)), 1):
        index_kji = (steps[:3, :3] @ own_ijk + steps[:3, 3:]).astype(int)[::-1]
        is_inside = (index_kji >= 0) & (index_kji < np.array(grid.voxels.shape)[:, None])
        return index_kji[:, is_inside.all(axis=0)].T
    padded_to_ras = ijk_to_ras.copy()
    padded_to_ras[:, 3] = ijk_to_ras @ [-1, -1, -1, 1]
    source = Volume(np.pad(marked, 1).astype(np.uint8), padded_to_ras)
    start_kji, stop_kji = grid.box_around(source.corners_ras, source.spacing_kji_mm.max())
    box = source.resample_like(grid.crop(start_kji, stop_kji), nearest=True)
    return start_kji + nonzero_kji(box.voxels > 0)
