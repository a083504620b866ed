"""Pieces of text, packed one by one, that join into a single gzip member in any order."""

import struct
import zlib
from collections.abc import Iterable
from typing import NamedTuple

_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_LAST_DEFLATE_BLOCK = b"\x03\0"


class Piece(NamedTuple):
    deflated: bytes
    length: int
    # A CRC is linear: the text changes it as zeros of the same length do, XOR this. So joining needs no text.
    crc_difference: int


class Packer:
    def __init__(self, level: int) -> None:
        self._compressor = zlib.compressobj(level, wbits=-13, memLevel=5)

    def pack(self, text: bytes) -> Piece:
        # A full flush ends on a byte and refers to nothing before it.
        deflated = self._compressor.compress(text) + self._compressor.flush(zlib.Z_FULL_FLUSH)
        return Piece(deflated, len(text), zlib.crc32(text) ^ zlib.crc32(bytes(len(text))))


def gzip_member(pieces: Iterable[Piece]) -> list[bytes]:
    parts, crc, total = [_HEADER], 0, 0
    for deflated, length, crc_difference in pieces:
        parts.append(deflated)
        crc = zlib.crc32(bytes(length), crc) ^ crc_difference
        total += length
    return [*parts, _LAST_DEFLATE_BLOCK + struct.pack("<II", crc, total % 2**32)]
