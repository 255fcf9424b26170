"""The volumes that are timed, as files. All but the simulated ones are made from the recording."""

from itertools import islice

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from CatheterSegLib import Volume, read_volume
from CatheterSegLib.io.cases import volumes_in, write_case
from CatheterSegLib.io.coordinates import image_from_volume
from CatheterSegLib.io.volumes import write_volume
from CatheterSegLib.simulation import simulate, simulate_sequence

# The smallest and the largest volume of Yang et al. 2021.
SMALL_KJI, LARGE_KJI = (92, 69, 120), (202, 283, 294)
CLUTTER_TUBES = 200
VOXEL_MM = 0.55


def recording(given, folder):
    if given is None:
        cases = simulate_sequence(0, 9, voxel_mm=VOXEL_MM)
        return _written((case.volume for case in cases), folder)
    if not given.is_dir() or len(paths := volumes_in(given)) < 3:
        raise SystemExit(f"{given} is not a folder of 3 frames or more.")
    return paths


def variants(name, paths, folder):
    return _written(map(VARIANTS[name], map(read_volume, paths)), folder)


def empty(count, folder):
    cases = (simulate(n, instruments=0, view="pyramid", voxel_mm=VOXEL_MM) for n in range(count))
    return _written((case.volume for case in cases), folder)


def adults(given, count, folder):
    """Whole sectors at least 150 mm deep."""
    if given:
        return volumes_in(given)
    volumes = (simulate(n, instruments=1, view="pyramid").volume for n in range(1000))
    deep = (each for each in volumes if np.ptp(each.corners_ras[:, 2]) >= 150)
    return _written(islice(deep, count), folder)


def labelled_cases(count, folder):
    for seed in range(count):
        write_case(simulate(seed, instruments=1, voxel_mm=0.8), folder, f"case_{seed}")
    return folder


def sequence(paths, count, folder):
    """One 4D file that plays the frames forth and back, with fresh noise each time."""
    frames, rng, images = [*map(read_volume, paths)], np.random.default_rng(0), []
    frames += frames[-2:0:-1]
    for index in range(count):
        frame = frames[index % len(frames)]
        noisy = frame.voxels * (1 - rng.random(frame.voxels.shape, np.float32) / 50)
        images.append(image_from_volume(frame.with_voxels(noisy.astype(frame.voxels.dtype))))
    sitk.WriteImage(sitk.JoinSeries(images, 0.0, 0.04), folder / "sequence.nii")
    return folder / "sequence.nii"


def size(path):
    return "x".join(map(str, read_volume(path).voxels.shape[::-1]))


def _written(volumes, folder):
    for index, volume in enumerate(volumes):
        write_volume(volume, folder / f"frame_{index}.nrrd")
    return volumes_in(folder)


def _small(volume):
    start_kji = (np.subtract(volume.voxels.shape, SMALL_KJI) // 2).clip(0)
    return volume.crop(start_kji, start_kji + SMALL_KJI)


def _resized(volume, shape):
    """The same view, in more voxels."""
    shrinks = (np.array(volume.voxels.shape) - 1) / (np.array(shape) - 1)
    steps_ras = volume.steps_ras * shrinks[:, None]
    grid = Volume.from_steps(np.empty(shape, np.uint8), steps_ras, volume.origin_ras)
    return grid.with_voxels(volume.resample_like(grid).voxels.astype(volume.voxels.dtype))


def _tenfold(shape):
    return np.round(np.multiply(shape, 10 ** (1 / 3))).astype(int)


def _tiled(volume):
    """Mirrored at its faces: ten times the anatomy, with the instruments in it."""
    extra = _tenfold(volume.voxels.shape) - volume.voxels.shape
    return volume.with_voxels(np.pad(volume.voxels, [(0, n) for n in extra], "symmetric"))


def _cluttered(volume):
    """With bright tubes of 25 mm all over the sector."""
    rng, voxels = np.random.default_rng(0), volume.voxels
    is_lit = voxels > voxels.min()
    starts_ras = volume.to_ras(rng.choice(np.argwhere(is_lit), CLUTTER_TUBES))
    headings = rng.normal(size=starts_ras.shape)
    headings /= np.linalg.norm(headings, axis=1, keepdims=True)
    points_kji = volume.to_kji(np.linspace(starts_ras, starts_ras + 25 * headings, 100))
    tubes = np.zeros(voxels.shape, np.float32)
    tubes.flat[np.ravel_multi_index(points_kji.astype(int).T, voxels.shape, "clip")] = 1
    tubes = ndimage.gaussian_filter(tubes, 1 / volume.spacing_kji_mm)
    tubes = (tubes / np.quantile(tubes, 0.995)).clip(0, 1) * is_lit
    return volume.with_voxels((voxels + tubes * (voxels.max() - voxels)).astype(voxels.dtype))


VARIANTS = {
    "Small": _small,
    "Large": lambda volume: _resized(volume, LARGE_KJI),
    "Tenfold, finer": lambda volume: _resized(volume, _tenfold(volume.voxels.shape)),
    "Tenfold, wider": _tiled,
    "Cluttered": _cluttered,
}
