"""Bare arrays, as MATLAB and NumPy save them. They have no geometry."""

import zlib
from collections.abc import Callable
from functools import partial
from math import prod
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib.format import open_memmap

from ..core.volume import check_is_3d
from ..utils.errors import InputError
from .coordinates import swap_lps_ras
from .signatures import geometry_path
from .source import NO_SPACING, Source, as_grey, check_is_real, check_size

SUFFIXES = (".mat", ".npy")
_DAMAGE = (
    *(ArithmeticError, EOFError, IndexError, OSError, SyntaxError),
    *(TokenError, TypeError, UnboundLocalError, ValueError, zlib.error),
)
_DAMAGED = "Cannot read it: it is damaged, or it is not a numeric array."


def open_array(path: Path) -> np.ndarray:
    """The array, with its axes in the order of the program that saved it. `.npy` is only mapped."""
    try:
        array = open_memmap(path, mode="r") if _is_numpy(path) else _matlab_array(path)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(_DAMAGED) from error
    check_is_real(array.dtype)
    return array


def read_array_file(path: Path) -> Source:
    """With 1 mm voxels along the LPS axes, as a NRRD file without directions has."""
    # MATLAB's first index runs fastest, so it is i, and frames come last.
    voxels = open_array(path) if (is_numpy := _is_numpy(path)) else open_array(path).T
    is_colour = voxels.ndim > 2 and voxels.shape[-1] in (3, 4)
    shape = voxels.shape[:-1] if is_colour else voxels.shape
    count = prod(shape[:-3])
    check_size(shape[-3:] or (1,), count, voxels.itemsize)
    check_is_3d(shape[-3:])
    if len(shape) > 4:
        raise InputError(f"It has {len(shape)} axes. Give a volume, or frames of one.")

    frame_shape = voxels.shape[len(shape) - 3 :]
    frames: Callable[[], np.ndarray]
    if is_numpy and voxels.flags.c_contiguous:
        # Mapped anew for each frame: a map keeps the pages that were read through it.
        frames = partial(open_memmap, path, mode="r")
    else:
        frames = np.ascontiguousarray(voxels).view

    def read(index: int) -> np.ndarray:
        frame = frames().reshape(count, *frame_shape)[index]
        return np.array(as_grey(frame) if is_colour else frame, frame.dtype.newbyteorder("="))

    fault = f"{NO_SPACING}, and has no {geometry_path(path).name} as a beam-space array would"
    return Source(count, read, np.diag([*swap_lps_ras(np.ones(3)), 1]), spacing_fault=fault)


def _is_numpy(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def _matlab_array(path: Path) -> np.ndarray:
    from scipy.io.matlab import MatReadError, loadmat, whosmat  # slow to import

    try:
        shapes = {name: shape for name, shape, _ in whosmat(path) if len(shape) > 2}
        if len(shapes) != 1:
            found = ", ".join(shapes) or "none"
            raise InputError(
                f"It must hold one 3D or 4D array, and holds: {found}. Save one alone."
            )
        ((name, shape),) = shapes.items()
        check_size(shape[:3], prod(shape[3:]), 8)
        return loadmat(path, variable_names=[name])[name]
    except NotImplementedError:
        raise InputError("It is a MATLAB 7.3 file. Save it again with '-v7'.") from None
    except MatReadError as error:
        raise InputError(_DAMAGED) from error
