"""From nodes to what `segment` takes, in the volume's own coordinates."""

import json

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from ..annotation.edits import check_inside
from ..core.region import Region
from ..core.volume import Volume
from ..io.source import as_grey
from ..preprocessing.intensity import as_numbers, black_level
from ..preprocessing.sector import Sector
from ..utils.errors import InputError
from .nodes import Node, from_world, placed_points, to_world

_APEX_ATTRIBUTE = "CatheterSeg.Apex"


def volume_from_node(node: Node | None) -> Volume:
    """A copy of the node's voxels. Any parent transform is left out."""
    volume = view_of_node(node)
    return volume.with_voxels(volume.voxels.copy())


def view_of_node(node: Node | None) -> Volume:
    """The node's own voxels, which are valid only until it next changes."""
    if not isinstance(node, slicer.vtkMRMLScalarVolumeNode):
        raise InputError(_("Choose a 3D ultrasound volume."))
    if node.IsA("vtkMRMLLabelMapVolumeNode"):
        raise InputError(
            _("'{}' is a label map. Choose the ultrasound volume.").format(node.GetName())
        )
    if not has_image(node):
        raise InputError(_("'{}' holds no image.").format(node.GetName()))
    voxels = slicer.util.arrayFromVolume(node)
    is_colour = voxels.ndim == 4 and voxels.shape[-1] in (3, 4)
    grey = as_grey(voxels) if is_colour else voxels
    return Volume(grey, ijk_to_ras_of(node), apex_ras=_recall_apex(node))


def has_image(node: Node) -> bool:
    """Whether a volume node holds any voxels."""
    image = node.GetImageData()
    return image is not None and image.GetPointData().GetScalars() is not None


def ijk_to_ras_of(node: Node) -> np.ndarray:
    """A volume node's own matrix, without any parent transform."""
    matrix = vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def region_from_node(roi: Node | None, volume_node: Node) -> Region | None:
    """The box of a markups ROI."""
    if roi is None:
        return None
    box_to_roi = slicer.util.arrayFromVTKMatrix(roi.GetObjectToNodeMatrix())
    half_axes = box_to_roi[:3, :3].T * np.array(roi.GetSize())[:, None] / 2
    points = box_to_roi[:3, 3] + np.vstack([np.zeros(3), half_axes])
    centre_ras, *faces_ras = from_world(to_world(points, roi), volume_node)
    return Region(centre_ras, np.array(faces_ras) - centre_ras)


def hint_from_node(markup: Node | None, volume_node: Node) -> np.ndarray | None:
    """The last point of a markup, which must lie inside the volume."""
    points_world = placed_points(markup, world=True)
    if not len(points_world):
        return None
    hint_ras = from_world(points_world[-1], volume_node)
    check_inside(view_of_node(volume_node), hint_ras)
    return hint_ras


def probe_world(node: Node) -> np.ndarray | None:
    """Where the volume's beams meet, if that is known or its outline shows it."""
    volume = view_of_node(node)
    if (apex_ras := volume.apex_ras) is None:
        volume = volume.with_voxels(as_numbers(volume.voxels))
        apex_ras = Sector(volume, black_level(volume.thumbnail().voxels)).apex_mm
    return None if apex_ras is None else to_world(apex_ras, node)


def remember_apex(node: Node, volume: Volume) -> None:
    """Note a known apex on the volume's node, with the grid that it holds for."""
    if volume.apex_ras is not None:
        known = {"apex_ras": list(volume.apex_ras), "ijk_to_ras": volume.ijk_to_ras.tolist()}
        node.SetAttribute(_APEX_ATTRIBUTE, json.dumps(known))


def _recall_apex(node: Node) -> np.ndarray | None:
    """Not once a transform has been hardened, or the volume has been given another grid."""
    known = json.loads(node.GetAttribute(_APEX_ATTRIBUTE) or "{}")
    is_in_place = known and np.allclose(known["ijk_to_ras"], ijk_to_ras_of(node), atol=1e-3)
    return np.array(known["apex_ras"]) if is_in_place else None
