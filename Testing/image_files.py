"""Writes frames, indexed `[frame, k, j, i]`, as NRRD, NIfTI and MetaImage."""

import gzip

import numpy as np
import SimpleITK as sitk

from CatheterSegLib.io.coordinates import image_from_volume


def write_4d(path, volume, frames, *, compressed=False):
    images = [image_from_volume(volume.with_voxels(frame)) for frame in frames]
    sitk.WriteImage(sitk.JoinSeries(images, 0, 0.04), path, useCompression=compressed)


def write_sequence(path, volume, frames, axis=3, kind="list", pack=gzip.compress):
    """As Slicer does. Older versions put the frames along the first axis."""

    def per_axis(of_frames, of_space):
        return " ".join(map(str, [*of_space[:axis], of_frames, *of_space[axis:]]))

    def vector(values):
        return f"({','.join(map(str, values.tolist()))})"

    lines = [
        "NRRD0005\ntype: uchar\ndimension: 4\nspace: RAS",
        f"encoding: {'gzip' if pack else 'raw'}\nspace origin: {vector(volume.origin_ras)}",
        "sizes: " + per_axis(len(frames), frames.shape[:0:-1]),
        "kinds: " + per_axis(kind, ["domain"] * 3),
        "space directions: " + per_axis("none", list(map(vector, volume.steps_ras[::-1]))),
        "units: " + per_axis('"ms"', ['""'] * 3),
        f"axis {axis} index values:={' '.join(str(40 * n) for n in range(len(frames)))}\n\n",
    ]
    voxels = np.moveaxis(frames, 0, 3 - axis).tobytes()
    path.write_bytes("\n".join(lines).encode() + (pack or bytes)(voxels))


def patch(path, offset, content):
    old = path.read_bytes()
    path.write_bytes(old[:offset] + content + old[offset + len(content) :])
