"""Voxels as they lie in a file, in any encoding. Damage raises `EOFError` or a decoder's error."""

import bz2
import zlib
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from io import BytesIO
from math import prod
from pathlib import Path
from threading import Lock
from typing import BinaryIO, Protocol

import numpy as np
from numpy.typing import DTypeLike

_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_PIECE_BYTES = 2**16
_ONE_NUMBER_A_LINE = bytes.maketrans(b" \t\r\v\f,", b"\n" * 6)


class Voxels(Protocol):
    """A run of values that can be read in parts."""

    def block(self, shape: tuple[int, ...], index: int = 0) -> np.ndarray:
        """The nth of the arrays of this shape that follow each other."""


class StoredVoxels:
    """`count` plain values from the byte `start` on, read one block at a time.

    `skip` bytes come before them, and are encoded with them. With -1, they end the file.
    """

    _BEST_RATIO: float = 1
    """No file holds more bytes of voxels than this for each of its own."""

    def __init__(self, path: Path, start: int, dtype: DTypeLike, count: int, skip: int = 0) -> None:
        self._path, self._start, self._dtype = path, start, np.dtype(dtype)
        self._skip, self._byte_count = max(skip, 0), count * self._dtype.itemsize
        spare_bytes = (path.stat().st_size - start) * self._BEST_RATIO - self._byte_count
        if spare_bytes < self._skip:
            raise EOFError
        if skip < 0 and self._BEST_RATIO == 1:
            self._skip = int(spare_bytes)

    def block(self, shape: tuple[int, ...], index: int = 0) -> np.ndarray:
        """The nth of the arrays of this shape that follow each other."""
        values = np.empty(prod(shape), self._dtype)
        with self._path.open("rb") as file:
            self._fill(values.view(np.uint8).data, index * values.nbytes, file)
        return values.astype(self._dtype.newbyteorder("="), copy=False).reshape(shape)

    def _fill(self, target: memoryview, offset: int, file: BinaryIO) -> None:
        file.seek(self._start + self._skip + offset)
        if file.readinto(target) < len(target):  # type: ignore[attr-defined]
            raise EOFError


class DeflatedVoxels(StoredVoxels):
    """Blocks that are read in order are unpacked once. A step back unpacks from the start."""

    _BEST_RATIO = 1032

    def __init__(self, path: Path, start: int, dtype: DTypeLike, count: int, skip: int = 0) -> None:
        super().__init__(path, start, dtype, count, skip)
        self._lock = Lock()
        self._rewind()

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
        self._packed_offset, self._offset = self._start, -self._skip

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


class _DecodedVoxels(StoredVoxels):
    """Decoded all at once. Memory is taken as values arrive, not as the header claims."""

    _BEST_RATIO = float("inf")

    def block(self, shape: tuple[int, ...], index: int = 0) -> np.ndarray:
        return _cut_block(self._values, shape, index)

    @cached_property
    def _values(self) -> np.ndarray:
        with self._path.open("rb") as file:
            file.seek(self._start)
            values = self._decode(file)
        if values.nbytes < self._byte_count:
            raise EOFError
        return values

    def _decode(self, file: BinaryIO) -> np.ndarray:
        raise NotImplementedError


class BzippedVoxels(_DecodedVoxels):
    """Packed with bzip2."""

    def _decode(self, file: BinaryIO) -> np.ndarray:
        content, stream = bytearray(), bz2.BZ2File(file)
        try:
            while len(content) <= self._skip + self._byte_count and (
                piece := stream.read(_PIECE_BYTES)
            ):
                content += piece
        except OSError as error:  # which is how bz2 reports damage
            raise EOFError from error
        return np.frombuffer(content, self._dtype, offset=self._skip)


class TextVoxels(_DecodedVoxels):
    """Written out as numbers."""

    def _decode(self, file: BinaryIO) -> np.ndarray:
        if not (text := file.read()[self._skip :].translate(_ONE_NUMBER_A_LINE).strip()):
            raise EOFError
        return np.loadtxt(BytesIO(text), self._dtype, ndmin=1)


class HexVoxels(_DecodedVoxels):
    """Written out as two hexadecimal digits for each byte."""

    def _decode(self, file: BinaryIO) -> np.ndarray:
        digits = b"".join(file.read()[self._skip :].split())
        return np.frombuffer(bytes.fromhex(digits.decode()), self._dtype)


class LoadedVoxels:
    """Those that `load` gives all at once, when the first are asked for."""

    def __init__(self, load: Callable[[], np.ndarray]) -> None:
        self._load = cache(load)

    def block(self, shape: tuple[int, ...], index: int = 0) -> np.ndarray:
        """The nth of the arrays of this shape that follow each other."""
        return _cut_block(self._load().ravel(), shape, index)


class JoinedVoxels(LoadedVoxels):
    """Those of several files, which hold `count` each."""

    def __init__(self, parts: Sequence[Voxels], count: int) -> None:
        super().__init__(lambda: np.concatenate([part.block((count,)) for part in parts]))


def _cut_block(values: np.ndarray, shape: tuple[int, ...], index: int) -> np.ndarray:
    block = values[index * prod(shape) :][: prod(shape)]
    return block.astype(block.dtype.newbyteorder("=")).reshape(shape)
