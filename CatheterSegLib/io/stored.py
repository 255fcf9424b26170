"""Voxels as they lie in a file, plain or deflated, read one block at a time."""

import zlib
from math import prod
from pathlib import Path
from threading import Lock
from typing import BinaryIO

import numpy as np
from numpy.typing import DTypeLike

_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_BEST_DEFLATE_RATIO = 1032
_PIECE_BYTES = 2**16


class StoredVoxels:
    """`count` values from the byte `start` on. Damage raises `EOFError` or `zlib.error`."""

    def __init__(self, path: Path, start: int, dtype: DTypeLike, count: int) -> None:
        self._path, self._start, self._dtype = path, start, np.dtype(dtype)
        self._byte_count = count * self._dtype.itemsize
        if self._byte_count > self._max_bytes():
            raise EOFError

    def block(self, shape: tuple[int, ...], index: int = 0) -> np.ndarray:
        """The nth of the arrays of this shape that follow each other."""
        values = np.empty(prod(shape), self._dtype)
        with self._path.open("rb") as file:
            self._fill(values.view(np.uint8).data, index * values.nbytes, file)
        return values.astype(self._dtype.newbyteorder("="), copy=False).reshape(shape)

    def _max_bytes(self) -> int:
        return self._path.stat().st_size - self._start

    def _fill(self, target: memoryview, offset: int, file: BinaryIO) -> None:
        file.seek(self._start + offset)
        if file.readinto(target) < len(target):  # type: ignore[attr-defined]
            raise EOFError


class DeflatedVoxels(StoredVoxels):
    """Blocks that are read in order are unpacked once. A step back unpacks from the start."""

    def __init__(
        self, path: Path, start: int, dtype: DTypeLike, count: int, header_bytes: int = 0
    ) -> None:
        """`header_bytes` come before the voxels, and are deflated with them."""
        super().__init__(path, start, dtype, count)
        self._header_bytes, self._lock = header_bytes, Lock()
        self._rewind()

    def _max_bytes(self) -> int:
        return super()._max_bytes() * _BEST_DEFLATE_RATIO

    def _fill(self, target: memoryview, offset: int, file: BinaryIO) -> None:
        with self._lock:
            if offset < self._offset:
                self._rewind()
            while self._offset < offset:
                self._unpack(file, offset - self._offset)
            while (done := self._offset - offset) < len(target):
                piece = self._unpack(file, len(target) - done)
                target[done : done + len(piece)] = piece
            # The checksum follows the last voxel.
            while self._offset == self._byte_count and not self._stream.eof:
                if self._unpack(file, 1):
                    raise zlib.error("There are more voxels than the header says.")

    def _rewind(self) -> None:
        self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)
        self._packed_offset, self._offset = self._start, -self._header_bytes

    def _unpack(self, file: BinaryIO, max_bytes: int) -> bytes:
        if self._stream.eof:  # parallel compressors write several streams in a row
            self._stream = zlib.decompressobj(_GZIP_OR_ZLIB)
        file.seek(self._packed_offset)
        if not (packed := file.read(_PIECE_BYTES)):
            raise EOFError
        piece = self._stream.decompress(packed, min(max_bytes, 8 * _PIECE_BYTES))
        left = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
        self._packed_offset += len(packed) - len(left)
        self._offset += len(piece)
        return piece
