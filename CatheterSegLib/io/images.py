"""NRRD, NIfTI and MetaImage files, of one frame or several."""

import gzip
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from ..core.volume import check_is_3d
from ..utils.errors import InputError, reporting_damage
from .coordinates import swap_lps_ras
from .headers.header import Role
from .headers.metaimage import read_metaimage_header
from .headers.nifti import is_nifti_pair, read_nifti_header
from .headers.nrrd import read_nrrd_header
from .headers.other import read_other_header
from .headers.plus import TRANSFORM_NAME, group_by_frame
from .source import NO_SPACING, Source, as_grey, is_default_grid

FORMATS = {
    **dict.fromkeys((".nrrd", ".nhdr"), read_nrrd_header),
    **dict.fromkeys((".nii", ".nii.gz"), read_nifti_header),
    **dict.fromkeys((".mha", ".mhd"), read_metaimage_header),
}
SPACING_NOTE = "The voxel size is known."
"""In a header, it tells true 1 mm voxels from a default."""
_DAMAGE = (
    *(EOFError, LookupError, OverflowError, RuntimeError, SyntaxError, TypeError, ValueError),
    *(gzip.BadGzipFile, struct.error, zlib.error),
)
_DAMAGED = (
    "Cannot read it: it is damaged or incomplete, or it is not NRRD, NIfTI, MetaImage or DICOM."
)
_OR_FRAMES = " If its values for each voxel are frames, put .seq before its suffix."


class ImageFile:
    """A header, and the voxels that it describes.

    They are not left to SimpleITK, which holds all frames at once and allocates whatever a header
    claims. In NIfTI it turns NaN into 0, which is white in dB, and takes `a.nii` for `a.nii.gz`.
    It fills the rest of a damaged NIfTI or MetaImage file with zeros.
    """

    def __init__(self, path: Path) -> None:
        known = (each for end, each in FORMATS.items() if path.name.lower().endswith(end))
        otherwise = read_nifti_header if is_nifti_pair(path) else read_other_header
        with reporting_damage(_DAMAGE, _DAMAGED), np.errstate(all="ignore"):
            self.header = header = next(known, otherwise)(path)
        self._is_named_sequence = ".seq." in path.name.lower()
        axes = zip(header.shape, header.roles, strict=True)
        self._axes = [(size, role) for size, role in axes if size > 1 or role is Role.SPACE]
        self.shape = tuple(size for size, role in self._axes if role is Role.SPACE)
        """Of one frame."""
        self.ijk_to_ras, self.states_spacing = _complete_axes(header.ijk_to_ras)

    @property
    def is_tracked_sweep(self) -> bool:
        """Whether it holds 2D frames with poses."""
        frames = group_by_frame(self.header.fields).values()
        has_poses = any(TRANSFORM_NAME.fullmatch(name) for fields in frames for name in fields)
        return has_poses and sum(side > 1 for side in self.shape) == 2

    def read_layers(self) -> np.ndarray:
        """All voxels, indexed `[n, k, j, i]`, where n counts through every other axis."""
        in_space = [axis for axis, (_, role) in enumerate(self._axes) if role is Role.SPACE]
        voxels = self._read_block(tuple(size for size, _ in self._axes))
        return np.moveaxis(voxels, in_space, range(-len(in_space), 0)).reshape(-1, *self.shape)

    def open_frames(self) -> tuple[int, Callable[[int], np.ndarray]]:
        """The number of frames, and a function that reads the nth in grey."""
        shape = [size for size, _ in self._axes]
        roles = [self._resolve(size, role) for size, role in self._axes]
        if roles.count(Role.FRAMES) > 1 or roles.count(Role.COLOURS) > 1:
            raise InputError("It has several values for each voxel. Export the greyscale volume.")
        if Role.FRAMES not in roles:
            shape, roles = [1, *shape], [Role.FRAMES, *roles]
        read: Callable[[int], np.ndarray]
        if frame_axis := roles.index(Role.FRAMES):
            interleaved = np.moveaxis(self._read_block(tuple(shape)), frame_axis, 0)
            read = np.ascontiguousarray(interleaved).__getitem__
        else:
            read = partial(self._read_block, tuple(shape[1:]))
        del roles[frame_axis]
        if Role.COLOURS not in roles:
            return shape[frame_axis], read
        told = [role for _, role in self._axes]
        hint = "" if Role.COLOURS in told or Role.FRAMES in told else _OR_FRAMES
        axis = roles.index(Role.COLOURS)
        return shape[frame_axis], lambda index: as_grey(np.moveaxis(read(index), axis, -1), hint)

    def _resolve(self, size: int, role: Role) -> Role:
        """SimpleITK saves RGB and three frames alike, so only the file's name can tell."""
        if role is not Role.COMPONENTS:
            return role
        has_frames = any(other is Role.FRAMES for _, other in self._axes)
        is_colour = size in (3, 4) and (has_frames or not self._is_named_sequence)
        return Role.COLOURS if is_colour else Role.FRAMES

    def _read_block(self, shape: tuple[int, ...], index: int = 0) -> np.ndarray:
        with reporting_damage(_DAMAGE, _DAMAGED):
            voxels = self.header.voxels.block(shape, index)
        if not self.header.slope_and_intercept:
            return voxels
        slope, intercept = np.array(self.header.slope_and_intercept, np.float32)
        return voxels * slope + intercept


def read_image_file(file: ImageFile) -> Source:
    """The volume, or the sequence of volumes, in a file."""
    header = file.header
    if len(file.shape) == 2 and Role.FRAMES in header.roles:
        raise InputError("It is a clip of 2D images. CatheterSeg needs a 3D volume.")
    check_is_3d(file.shape)
    count, read = file.open_frames()
    times_s = header.times_s
    if frames := group_by_frame(header.fields):
        with suppress(KeyError, ValueError):
            times_s = np.array([frames[index]["Timestamp"] for index in range(count)], float)
    has_times = times_s is not None and len(times_s) == count and np.isfinite(times_s).all()
    is_vouched_for = header.names_its_unit or SPACING_NOTE in header.fields.values()
    return Source(
        count,
        read,
        file.ijk_to_ras,
        times_s if has_times and (count == 1 or np.ptp(np.asarray(times_s))) else None,
        header.spacing_fault if file.states_spacing else NO_SPACING,
        has_default_spacing=is_default_grid(file.ijk_to_ras) and not is_vouched_for,
    )


def _complete_axes(ijk_to_ras: np.ndarray) -> tuple[np.ndarray, bool]:
    """The matrix with 1 mm for each axis that it does not state, and whether it states them all."""
    ijk_to_ras = np.nan_to_num(ijk_to_ras, posinf=0, neginf=0)
    steps = ijk_to_ras[:3, :3].T
    missing = np.flatnonzero(~steps.any(axis=1))
    if len(missing) == 1:
        normal = np.cross(steps[missing[0] - 2], steps[missing[0] - 1])
        steps[missing] = normal / (np.linalg.norm(normal) or 1)
    elif len(missing):
        steps[:] = swap_lps_ras(np.eye(3))
    return ijk_to_ras, not len(missing)
