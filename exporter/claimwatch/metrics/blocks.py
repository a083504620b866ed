"""The text of a scrape, in small blocks that are compressed after they change, not when they are read."""

import struct
import zlib
from collections.abc import Hashable, Iterable, Iterator

from claimwatch.metrics.catalogue import Metric

_BLOCK_ENTRIES = 32
_BLOCKS_A_TURN = 16
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\xff"
_LAST_DEFLATE_BLOCK = b"\x03\0"


def _deflate(compressor: "zlib._Compress", text: bytes) -> bytes:
    # A full flush ends on a byte and refers to nothing before it, so the pieces join in any order.
    return compressor.compress(text) + compressor.flush(zlib.Z_FULL_FLUSH)


class _Block:
    __slots__ = ("deflated", "entries")

    def __init__(self) -> None:
        self.entries: dict[Hashable, bytes] = {}
        self.deflated = b""


class Page:
    def __init__(self, metrics: Iterable[Metric]) -> None:
        self._compressor = zlib.compressobj(level=1, wbits=-13, memLevel=5)
        self._wrapper = zlib.compressobj(level=0, wbits=-13, memLevel=5)
        self._blocks: dict[Metric, dict[_Block, None]] = {metric: {} for metric in metrics}
        self._block_of: dict[Metric, dict[Hashable, _Block]] = {metric: {} for metric in self._blocks}
        self._headers = {metric: _deflate(self._compressor, metric.header) for metric in self._blocks}
        self._stale: set[_Block] = set()
        self._gzip: tuple[bytes, int, int] | None = None  # the stream so far, and its text's CRC and length

    def put(self, metric: Metric, key: Hashable, text: bytes) -> None:
        """Set the lines that `key` has in a metric. Empty text removes them."""
        block = self._block_of[metric].get(key)
        if (block.entries[key] if block else b"") == text:
            return
        block = block or self._open_block(metric)
        self._stale.add(block)
        self._gzip = None
        if text:
            block.entries[key] = text
            self._block_of[metric][key] = block
            return
        del block.entries[key], self._block_of[metric][key]
        if len(block.entries) <= _BLOCK_ENTRIES // 4 and block is not next(reversed(self._blocks[metric])):
            del self._blocks[metric][block]
            self._stale.discard(block)
            for other, lines in block.entries.items():
                del self._block_of[metric][other]
                self.put(metric, other, lines)

    def _open_block(self, metric: Metric) -> _Block:
        blocks = self._blocks[metric]
        if not blocks or len(next(reversed(blocks)).entries) >= _BLOCK_ENTRIES:
            blocks[_Block()] = None
        return next(reversed(blocks))

    def compress(self) -> Iterator[None]:
        """Compress the blocks that have changed, pausing every few milliseconds."""
        for count, block in enumerate(list(self._stale), 1):
            self._stale.discard(block)
            block.deflated = _deflate(self._compressor, b"".join(block.entries.values()))
            self._gzip = None
            if count % _BLOCKS_A_TURN == 0:
                yield

    def text(self) -> list[bytes]:
        """In pieces that the page shares, so that a slow reader costs no copy of it."""
        pieces = []
        for metric, blocks in self._blocks.items():
            pieces.append(metric.header)
            for block in blocks:
                pieces += block.entries.values()
        return pieces

    def gzip(self, tail: bytes) -> list[bytes]:
        """The text and then `tail`, as a single gzip member."""
        if self._gzip is None:
            pieces, checksum, length = [_GZIP_HEADER], 0, 0
            for metric, blocks in self._blocks.items():
                pieces.append(self._headers[metric])
                checksum, length = zlib.crc32(metric.header, checksum), length + len(metric.header)
                for block in blocks:
                    text = b"".join(block.entries.values())
                    pieces.append(_deflate(self._wrapper, text) if block in self._stale else block.deflated)
                    checksum, length = zlib.crc32(text, checksum), length + len(text)
            self._gzip = b"".join(pieces), checksum, length
        stream, checksum, length = self._gzip
        trailer = struct.pack("<II", zlib.crc32(tail, checksum), (length + len(tail)) % 2**32)
        return [stream, _deflate(self._compressor, tail) + _LAST_DEFLATE_BLOCK + trailer]
