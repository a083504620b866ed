"""Pieces of text, packed one by one, that join into a single gzip member in any order."""

import struct
from collections.abc import Iterable
from typing import NamedTuple

from zlib_ng import zlib_ng

_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_LAST_DEFLATE_BLOCK = b"\x03\0"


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


def gzip_member(pieces: Iterable[Piece]) -> list[bytes]:
    parts, whole_crc, total = [_HEADER], 0, 0
    for deflated, length, crc in pieces:
        parts.append(deflated)
        whole_crc = zlib_ng.crc32_combine(whole_crc, crc, length)
        total += length
    return [*parts, _LAST_DEFLATE_BLOCK + struct.pack("<II", whole_crc, total % 2**32)]
