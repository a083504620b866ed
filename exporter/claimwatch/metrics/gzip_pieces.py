"""Pieces of text, packed one by one, that join into a single gzip member in any order."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from zlib_ng import zlib_ng

_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_LAST_DEFLATE_BLOCK = b"\x03\0"
_RUN = 16


class Piece(NamedTuple):
    deflated: bytes
    length: int
    crc: int


class Packer:
    def __init__(self) -> None:
        self._compressor = zlib_ng.compressobj(zlib_ng.Z_BEST_SPEED, wbits=-13, memLevel=5)

    def pack(self, text: bytes) -> Piece:
        # A full flush ends on a byte and refers to nothing before it.
        deflated = self._compressor.compress(text) + self._compressor.flush(zlib_ng.Z_FULL_FLUSH)
        return Piece(deflated, len(text), zlib_ng.crc32(text))


def _length_and_crc(pieces: Sequence[Piece]) -> tuple[int, int]:
    total, whole_crc = 0, 0
    for _, length, crc in pieces:
        whole_crc = zlib_ng.crc32_combine(whole_crc, crc, length)
        total += length
    return total, whole_crc


class Joiner:
    """Joins runs of pieces into larger ones, and keeps them for as long as the run stays the same."""

    def __init__(self) -> None:
        self._runs: dict[int, tuple[list[Piece], Piece]] = {}

    def join(self, pieces: list[Piece]) -> list[Piece]:
        known, self._runs = self._runs, {}
        for start in range(0, len(pieces), _RUN):
            run = pieces[start : start + _RUN]
            before, joined = known.pop(start, (None, None))
            if joined is None or run != before:
                joined = Piece(b"".join([piece.deflated for piece in run]), *_length_and_crc(run))
            self._runs[start] = run, joined
        return [joined for _, joined in self._runs.values()]


def gzip_member(pieces: Sequence[Piece]) -> list[bytes]:
    total, crc = _length_and_crc(pieces)
    trailer = _LAST_DEFLATE_BLOCK + struct.pack("<II", crc, total % 2**32)
    return [_HEADER, *(piece.deflated for piece in pieces), trailer]
