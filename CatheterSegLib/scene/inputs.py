"""From a volume node to a `Volume`."""

import slicer
import vtk

from ..errors import InputError
from ..volume import Volume


def volume_from_node(node: slicer.vtkMRMLScalarVolumeNode | None) -> Volume:
    """A copy of the node's voxels, in its own coordinates: any parent transform is left out."""
    if not isinstance(node, slicer.vtkMRMLScalarVolumeNode):
        raise InputError("Choose a 3D ultrasound volume.")
    if node.IsA("vtkMRMLLabelMapVolumeNode"):
        raise InputError(f"'{node.GetName()}' is a label map. Choose the ultrasound volume.")
    if node.GetImageData() is None or node.GetImageData().GetPointData().GetScalars() is None:
        raise InputError(f"'{node.GetName()}' holds no image.")
    ijk_to_ras = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(ijk_to_ras)
    voxels = slicer.util.arrayFromVolume(node).copy()
    return Volume(voxels, slicer.util.arrayFromVTKMatrix(ijk_to_ras))
