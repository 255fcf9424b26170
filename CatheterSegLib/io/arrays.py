"""Bare arrays, as MATLAB and NumPy save them. They have no geometry."""

import zlib
from pathlib import Path
from tokenize import TokenError

import numpy as np
from numpy.lib.format import open_memmap
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatReadError

from ..errors import InputError
from ..recording import Recording, as_grey, check_size
from ..volume import check_is_3d
from .coordinates import swap_lps_ras

SUFFIXES = (".mat", ".npy")


def read_array_file(path: Path) -> Recording:
    """With 1 mm voxels along the LPS axes, as a NRRD file without directions has."""
    try:
        is_numpy = path.suffix.lower() == ".npy"
        voxels = open_memmap(path, mode="r") if is_numpy else _matlab_array(path)
    except NotImplementedError:
        raise InputError("It is a MATLAB 7.3 file. Save it again with '-v7'.") from None
    except InputError:
        raise
    except (
        EOFError,
        IndexError,
        MatReadError,
        OSError,
        SyntaxError,
        TokenError,
        TypeError,
        ValueError,
        zlib.error,
    ) as error:
        raise InputError("Cannot read it: it is damaged, or it is not a numeric array.") from error
    check_size(voxels.shape[-3:] or (1,), int(np.prod(voxels.shape[:-3])), voxels.itemsize)
    if voxels.dtype.kind not in "biuf":
        raise InputError("It does not hold real numbers. For IQ data, save the envelope in dB.")
    if voxels.ndim > 2 and voxels.shape[-1] in (3, 4):
        voxels = as_grey(voxels)
    check_is_3d(voxels.shape[-3:])
    if voxels.ndim > 4:
        raise InputError(f"It has {voxels.ndim} axes. Give a volume, or frames of one.")
    frames = np.array(voxels, voxels.dtype.newbyteorder("="), order="C", ndmin=4)
    return Recording.of(frames, np.diag([*swap_lps_ras(np.ones(3)), 1]))


def _matlab_array(path: Path) -> np.ndarray:
    """MATLAB's first index runs fastest, so it is i, and frames come last."""
    shapes = {name: shape for name, shape, _ in whosmat(path) if len(shape) > 2}
    if len(shapes) != 1:
        found = ", ".join(shapes) or "none"
        raise InputError(f"It must hold one 3D or 4D array, and holds: {found}. Save one alone.")
    ((name, shape),) = shapes.items()
    check_size(shape[:3], int(np.prod(shape[3:], dtype=float)), 8)
    return loadmat(path, variable_names=[name])[name].T
